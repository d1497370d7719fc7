/** A piece of an expression, as the SQL that is to be run for it. */
export interface Term {
  readonly sql: string;
  /** What is known of its value before there is a record. A `word` is text that spells no number. */
  readonly kind: 'number' | 'text' | 'word' | 'any';
  /** The indexes of the fields in it, and of those for which it has no fallback. */
  readonly fields: readonly number[];
  readonly needs: readonly number[];
  /** The value of a string literal. */
  readonly text?: string;
  /** The members of a row value, as in `(a, b)`. */
  readonly row?: readonly Term[];
  /** How many times longer than its fields `replace` may have made it. */
  readonly growth?: number;
  /** It is made by joining, and its own parts have been checked. */
  readonly isJoined?: boolean;
  /** What a cast was made from, since that of blank text may be 0. */
  readonly uncast?: string;
}

export const termOf = (sql: string, kind: Term['kind'], parts: readonly Term[] = []): Term => ({
  sql,
  kind,
  fields: parts.flatMap(({ fields }) => fields),
  needs: parts.flatMap(({ needs }) => needs),
  growth: Math.max(1, ...parts.map(({ growth = 1 }) => growth)),
});

/** The kind of a value that is one of these. */
export function commonKind(terms: readonly Term[]): Term['kind'] {
  const [first = 'any', ...others] = terms.map(({ kind }) => kind);
  return others.every((kind) => kind === first) ? first : 'any';
}

export const listOf = (terms: readonly Term[]): string => terms.map(({ sql }) => sql).join(', ');

const MARK = 'rejected: ';

/** SQL that fails with these words. `raise` works only in triggers, but a bad path is quoted. */
export const failure = (problem: string): string =>
  `json_extract('0', '${MARK}${Buffer.from(problem).toString('hex')}')`;

export function problemIn(message: string): string | undefined {
  const hex = new RegExp(`${MARK}([\\da-f]+)`).exec(message)?.[1];
  return hex && Buffer.from(hex, 'hex').toString();
}
