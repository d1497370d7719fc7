// A connector describes each option once. Its type, its check, its default, its key in a job file,
// the JSON Schema, the reference and the editor's hints all come from that.
import { checkOptions, type Rule, type Rules } from './options.js';

/** What there is to say of an option beside its rule and its meaning. */
export interface Particulars<T> {
  readonly default?: T;
  /** For the reference, where the default is worked out or is no plain value. */
  readonly defaultInWords?: string;
  /** Its key in a job file. Without one, only programs can set it. */
  readonly yaml?: string;
}

/** One option of a connector. */
export interface Option<T = unknown> extends Rule<T>, Particulars<T> {
  readonly means: string;
}

/** A connector's options, by their names. */
export type Description = Readonly<Record<string, Option>>;

/** What a rule accepts. */
export type TypeOf<R> = R extends Rule<infer T> ? T : never;

/** What a user may pass. */
export type OptionsOf<D> = {
  readonly [Name in keyof D as D[Name] extends { required: true } ? Name : never]: TypeOf<D[Name]>;
} & {
  readonly [Name in keyof D as D[Name] extends { required: true } ? never : Name]?: TypeOf<D[Name]>;
};

/** `Options` with the defaults of `D` filled in. */
export type SettingsOf<D, Options = OptionsOf<D>> = Options & {
  readonly [
    Name in keyof D & keyof Options as D[Name] extends { default: unknown } ? Name : never
  ]: Exclude<Options[Name], undefined>;
};

/** Describes an option: what it takes, what it means, and perhaps its default and its YAML key. */
export function option<R extends Rule, const P extends Particulars<TypeOf<R>> = object>(
  rule: R,
  means: string,
  particulars?: P,
): R & P & { readonly means: string } {
  return { ...rule, ...(particulars as P), means };
}

/** Throws an `OptionError` for an option that is wrong, missing or unknown, and fills in the defaults. */
export function settingsOf<Options extends object, D extends Rules<Options>>(
  owner: string,
  options: Options,
  description: D,
): SettingsOf<D, Options> {
  checkOptions(owner, options, description);
  const settings = { ...options } as Record<string, unknown>;
  for (const [name, { default: fallback }] of Object.entries<Partial<Option>>(description)) {
    // An option may be inherited, which a spread leaves out.
    const given: unknown = Reflect.get(options, name);
    if (given !== undefined) settings[name] = given;
    else if (fallback !== undefined) settings[name] = fallback;
  }
  return settings as SettingsOf<D, Options>;
}

/** Options that came from a document hold its keys under this, by their own names. */
export const KEYS = Symbol('keys');

/** An option as its user spells it, for an error that names a cure. */
export function optionName<Options extends object>(
  options: Options,
  name: keyof Options & string,
): string {
  return (options as { [KEYS]?: Partial<Record<string, string>> })[KEYS]?.[name] ?? name;
}
