import { OptionError } from './errors.js';

/** What a document may hold for a value, as JSON Schema says it. */
export type Shape =
  | { readonly type: 'integer' | 'number'; readonly minimum: number; readonly maximum: number }
  | { readonly type: 'string'; readonly minLength?: number; readonly pattern?: string }
  | {
      readonly type: 'array';
      readonly items: Shape;
      readonly minItems: number;
      readonly maxItems: number;
    }
  | { readonly enum: readonly unknown[] }
  | { readonly anyOf: readonly Shape[] };

/** What one option takes, in words for the error and as a check. */
export interface Rule<T = unknown> {
  /** Never set. It carries the type of what the rule accepts. */
  readonly type?: T;
  /** Missing where a document cannot hold the value, as with a function. */
  readonly shape?: Shape;
  /** As in "size takes …". */
  readonly takes: string;
  readonly accepts: (value: unknown) => boolean;
  readonly required?: boolean;
  /** A wrong value may be a password or a URL with one, so an error gives only its type. */
  readonly isSecret?: boolean;
  /** The rules of an option that is itself a set of options. */
  readonly fields?: Readonly<Record<string, Rule>>;
  /** The rule for each item, where the option is an array. */
  readonly each?: Rule;
}

/** A rule for every option of `Options`, so that the compiler notices a forgotten one. */
export type Rules<Options> = { readonly [Name in keyof Options]-?: Rule };

/** Timers take a signed 32-bit delay, and fire at once when given more. */
export const LONGEST_DELAY_MS = 2 ** 31 - 1;

/** The most items that one stage may be asked to hold. */
export const MOST_ITEMS = 10_000_000;

/** The most handlers that one stage may be asked to run at once. */
export const MOST_CONCURRENCY = 100_000;

/** With commas between thousands. `toLocaleString` is slow to load, and rules are made at start-up. */
export const digits = (value: number | bigint): string =>
  String(value).replace(/(?<!\.\d*)\B(?=(\d{3})+$)/g, ',');

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** A whole number within these, both included. */
export const whole = (least: number, most: number = MOST_ITEMS): Rule<number> => ({
  takes: `a whole number from ${digits(least)} to ${digits(most)}`,
  accepts: (value) => Number.isInteger(value) && Number(value) >= least && Number(value) <= most,
  shape: { type: 'integer', minimum: least, maximum: most },
});

/** A delay that a timer can take. */
export const milliseconds = (least = 1): Rule<number> => ({
  takes: `milliseconds from ${least} to ${digits(LONGEST_DELAY_MS)}`,
  accepts: (value) => typeof value === 'number' && value >= least && value <= LONGEST_DELAY_MS,
  shape: { type: 'number', minimum: least, maximum: LONGEST_DELAY_MS },
});

/** One of these very values. */
export const oneOf = <const T>(...choices: readonly T[]): Rule<T> => ({
  takes: choices.map(describe).join(' or '),
  accepts: (value) => choices.includes(value as T),
  shape: { enum: choices },
});

/** Text that fits a pattern, which has no flags since a JSON Schema could not hold them. */
export const matching = (pattern: RegExp, takes: string): Rule<string> => ({
  takes,
  accepts: (value) => typeof value === 'string' && pattern.test(value),
  shape: { type: 'string', pattern: pattern.source },
});

/** An array of from one to `most` items, no two the same. */
export const distinct = <T>(
  item: Rule<T>,
  takes: string,
  most = MOST_ITEMS,
): Rule<readonly T[]> => ({
  takes,
  accepts: (value) =>
    Array.isArray(value) &&
    whole(1, most).accepts(value.length) &&
    value.every(item.accepts) &&
    new Set(value).size === value.length,
  shape: item.shape && { type: 'array', items: item.shape, minItems: 1, maxItems: most },
});

/** What any of these rules takes. */
export const either = <T extends readonly unknown[]>(
  ...rules: { readonly [At in keyof T]: Rule<T[At]> }
): Rule<T[number]> => ({
  takes: rules.map((rule) => rule.takes).join(', or '),
  accepts: (value) => rules.some((rule) => rule.accepts(value)),
  shape: { anyOf: rules.flatMap((rule) => rule.shape ?? []) },
});

/** The same for an option that must be given. */
export const required = <T>(rule: Rule<T>): Rule<T> & { readonly required: true } => ({
  ...rule,
  required: true,
});

/** An option that is itself a set of options. */
export const group = <T = unknown>(fields: Readonly<Record<string, Rule>>): Rule<T> => ({
  takes: `an object with ${Object.keys(fields).join(', ')}`,
  accepts: isObject,
  fields,
});

/** What `rule` takes, or an array of up to `most` of those. */
export const oneOrSeveral = <T>(rule: Rule<T>, most: number): Rule<T | readonly T[]> => ({
  ...rule,
  takes: `${rule.takes}, or an array of 1 to ${most} of those`,
  accepts: (value) =>
    Array.isArray(value) ? whole(1, most).accepts(value.length) : rule.accepts(value),
  each: rule,
});

/** A client, a store or the like, known by its methods. What is given by mistake is often its URL. */
export const having = <T = unknown>(takes: string, ...methods: readonly string[]): Rule<T> => ({
  takes,
  accepts: (value) => methods.every((name) => callable.accepts(Reflect.get(Object(value), name))),
  isSecret: true,
});

/** `true` or `false`. */
export const flag: Rule<boolean> = oneOf(true, false);

/** Any function. */
export const callable: Rule<(...args: never[]) => unknown> = {
  takes: 'a function',
  accepts: (value) => typeof value === 'function',
};

/** Any text but the empty one. */
export const text: Rule<string> = {
  takes: 'a non-empty string',
  accepts: (value) => typeof value === 'string' && value !== '',
  shape: { type: 'string', minLength: 1 },
};

/** A value as an error message shows it. Objects stay closed, since they may hold secrets. */
export function describe(value: unknown): string {
  if (typeof value === 'string') return `'${value.length > 60 ? `${value.slice(0, 60)}…` : value}'`;
  if (typeof value === 'function') return 'a function';
  if (Array.isArray(value)) return `an array of ${value.length}`;
  if (value instanceof Promise) return 'a promise';
  return typeof value === 'object' && value !== null ? 'an object' : String(value);
}

/** Throws an `OptionError` unless `value` is what `rule` takes. */
export function checkArgument(owner: string, name: string, value: unknown, rule: Rule): void {
  if (!rule.accepts(value)) {
    const got = rule.isSecret && typeof value === 'string' ? 'a string' : describe(value);
    throw new OptionError(`${owner}: ${name} takes ${rule.takes}, but got ${got}.`);
  }
  if (rule.fields && isObject(value)) checkFields(owner, `${name}.`, value, rule.fields);
  if (!rule.each || !Array.isArray(value)) return;
  for (const [at, item] of value.entries()) checkArgument(owner, `${name}[${at}]`, item, rule.each);
}

/** Throws an `OptionError` for an option that is wrong, missing or unknown. */
export function checkOptions<Options extends object>(
  owner: string,
  options: Options,
  rules: Rules<NoInfer<Options>>,
): void {
  const { takes, accepts } = group(rules);
  checkArgument(owner, 'options', options, { takes, accepts });
  checkFields(owner, '', options, rules);
}

function checkFields(
  owner: string,
  path: string,
  options: object,
  rules: Readonly<Record<string, Rule>>,
): void {
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(rules, name));
  if (unknown !== undefined) {
    const known = Object.keys(rules).join(', ');
    throw new OptionError(`${owner}: there is no option ${path}${unknown}. There are: ${known}.`);
  }
  for (const [name, rule] of Object.entries(rules)) {
    const value: unknown = Reflect.get(options, name);
    if (value !== undefined || rule.required) checkArgument(owner, path + name, value, rule);
  }
}
