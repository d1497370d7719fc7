// A change may lack fields that its source could not tell. They keep their values, and are not null.

const LEFT_OUT = Symbol.for('rx-sluice.leftOut');

/** Says that the record lacks these fields. With `isCopied`, a spread copies the mark. */
export function markLeftOut(record: object, fields: readonly string[], isCopied = false): void {
  Object.defineProperty(record, LEFT_OUT, { value: fields, enumerable: isCopied });
}

export const leftOutOf = (record: unknown): readonly string[] | undefined =>
  (record as { [LEFT_OUT]?: readonly string[] } | null | undefined)?.[LEFT_OUT];
