/** What a column holds, in terms that every system and format shares. */
export type ValueType =
  /** `isFromJson`: it was a string in JSON, so a JSON column must not take `123` for a number. */
  | { readonly kind: 'text'; readonly isFromJson?: boolean }
  | { readonly kind: 'boolean' | 'bytes' | 'json' | 'uuid' | 'date' }
  | { readonly kind: 'integer'; readonly bits: 8 | 16 | 32 | 64; readonly isUnsigned?: boolean }
  | { readonly kind: 'float'; readonly bits: 32 | 64 }
  /** With no `precision`, it has any number of digits. */
  | { readonly kind: 'decimal'; readonly precision?: number; readonly scale?: number }
  /** A `timestamp` has no zone, and an `instant` has one. `digits` are those after the second. */
  | { readonly kind: 'time' | 'timestamp' | 'instant'; readonly digits: number }
  | { readonly kind: 'list'; readonly element: ValueType };

/** The type that the run's sources gave a field of this name. A stage may have changed it since. */
export type DeclaredTypes = (field: string) => ValueType | undefined;

const byRun = new WeakMap<object, Map<string, ValueType | undefined>>();

/** A name that two sources give different types has none. */
export function declareTypes(run: object, columns: Iterable<readonly [string, ValueType]>): void {
  const known = byRun.get(run) ?? new Map<string, ValueType | undefined>();
  byRun.set(run, known);
  for (const [name, type] of columns) {
    const agrees = !known.has(name) || JSON.stringify(known.get(name)) === JSON.stringify(type);
    known.set(name, agrees ? type : undefined);
  }
}

export const declaredType = (run: object, field: string): ValueType | undefined =>
  byRun.get(run)?.get(field);
