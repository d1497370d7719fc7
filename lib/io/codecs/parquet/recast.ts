import { isNumeric } from '../../../base/exact-number.js';
import { describe } from '../../../base/options.js';
import { demand } from './problem.js';
import { toStored, whole } from './to-stored.js';
import { toValue } from './to-value.js';
import { nameOf, type ColumnType, type Field } from './types.js';

/** Stores again the values of a column whose type has given way to a wider one. */
export function recast(stored: unknown[], from: ColumnType, { name, type }: Field): unknown[] {
  if (nameOf(from) === nameOf(type)) return stored;
  const [read, store] = [toValue(from), toStored(type, true, name)];
  const values = whole(
    stored.map((own) => {
      const value = read ? read(own) : own;
      // A source may give a large integer as text.
      return store(type.kind === 'text' && isNumeric(value) ? String(value) : value);
    }),
  );
  demand(values, `no type holds all the values of column ${describe(name)}. Set columns`);
  return values;
}
