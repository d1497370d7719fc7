/**
 * Whether `value` was made by Kysely's class of this name. `instanceof` would refuse the classes
 * that `require('kysely')` gives, which are a second copy. A bundler numbers one of the two.
 */
export const isOfClass = (value: object, name: string): boolean =>
  value.constructor.name.replace(/^_|\$?\d+$/g, '') === name;

export function extendsClass(value: object | null, name: string): boolean {
  if (value === null) return false;
  return (
    isOfClass(value, name) || extendsClass(Object.getPrototypeOf(value) as object | null, name)
  );
}
