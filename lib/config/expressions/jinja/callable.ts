import { describe } from '../../../base/options.js';
import { suggest } from '../../documents/suggest.js';
import type { JobRecord } from '../../records/record.js';

/** A filter, test or method. Its subject is the first argument of `run`. */
export interface Callable {
  /** The parameters after the subject. With `*`, `run` gets a list and an object of all that came. */
  readonly takes: readonly string[] | '*';
  readonly run: (...values: never[]) => unknown;
}

export type Callables = Readonly<Record<string, Callable>>;

/** `takes` is as in `'width first'`. */
export const callable = (takes: string, run: Callable['run']): Callable => ({
  takes: takes === '*' ? '*' : (takes.match(/\w+/g) ?? []),
  run,
});

export function find<Value>(table: Record<string, Value>, name: string, what: string): Value {
  if (Object.hasOwn(table, name)) return table[name] as Value;
  throw new SyntaxError(
    `There is no ${what} ${describe(name)}. ${suggest(name, Object.keys(table))}`,
  );
}

export function checkArguments(
  name: string,
  { takes }: Callable,
  count: number,
  names: string[],
): void {
  if (takes === '*') return;
  if (count > takes.length) {
    throw new SyntaxError(`'${name}' takes at most ${takes.length} arguments, but got ${count}.`);
  }
  const unknown = names.find((given) => !takes.includes(given));
  if (unknown) throw new SyntaxError(`'${name}' has no argument '${unknown}'.`);
}

export function call(
  { takes, run }: Callable,
  subject: unknown,
  values: readonly unknown[],
  named: JobRecord = {},
): unknown {
  const rest =
    takes === '*'
      ? [values, named]
      : takes.map((name, index) => (index < values.length ? values[index] : named[name]));
  return run(...([subject, ...rest] as never[]));
}
