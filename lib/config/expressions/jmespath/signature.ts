import { isList, isNumber, isRecord, kindOf } from '../../records/values.js';
import { operandOf } from '../python/compare.js';

export type Evaluate = (value: unknown) => unknown;

const isString = (value: unknown): boolean => typeof value === 'string';

const types = {
  any: () => true,
  null: (value) => value === null,
  string: isString,
  number: isNumber,
  integer: Number.isInteger,
  array: isList,
  object: isRecord,
  numbers: (value) => isList(value) && value.every(isNumber),
  strings: (value) => isList(value) && value.every(isString),
  '&expression': (value) => typeof value === 'function',
} satisfies Record<string, (value: unknown) => boolean>;

type Type = keyof typeof types;

export interface JmesFunction {
  /** For each parameter, the types that it takes. */
  readonly takes: readonly (Type | `${Type}|${Type}` | 'string|array|object')[];
  /** How many arguments it needs, if not all. */
  readonly least?: number;
  /** The last parameter may be repeated. */
  readonly isVariadic?: boolean;
  /** A null as the first argument gives null. */
  readonly passesNull?: boolean;
  /** Throws at start for arguments that can never work. It is given `undefined` for non-literals. */
  readonly check?: (...literals: never[]) => unknown;
  readonly run: (...values: never[]) => unknown;
}

export type JmesFunctions = Readonly<Record<string, JmesFunction>>;

export function checkCount(name: string, definition: JmesFunction, count: number): void {
  const { takes, least = takes.length, isVariadic } = definition;
  if (count >= least && (isVariadic || count <= takes.length)) return;
  const range = least === takes.length ? `${least}` : `${least} or ${takes.length}`;
  const wanted = `${isVariadic ? 'at least ' : ''}${range} argument${range === '1' ? '' : 's'}`;
  throw new SyntaxError(`${name}() takes ${wanted}, but got ${count}.`);
}

/** Makes `evaluate` throw unless it gives what the function takes at `index`. */
export function checked(
  evaluate: Evaluate,
  { name, definition, index }: { name: string; definition: JmesFunction; index: number },
): Evaluate {
  const { takes, passesNull } = definition;
  const wanted = (takes[index] ?? takes.at(-1) ?? 'any').split('|') as Type[];
  if (wanted.includes('any')) return evaluate;
  if (passesNull && index === 0) wanted.push('null');
  const tests = wanted.map((type) => types[type]);
  return (value) => {
    const argument = operandOf(evaluate(value));
    for (const test of tests) if (test(argument)) return argument;
    const got = isList(argument) ? 'an array of other values' : kindOf(argument);
    throw new TypeError(
      `${name}() takes ${wanted.join(' or ')} as argument ${index + 1}, but got ${got}.`,
    );
  };
}
