import { markAsJson } from '../../../io/values/json-fields.js';
import type { ResultColumn, Session, ValueForm } from '../../sql/portal.js';
import { needsMark } from '../../sql/reading/values.js';
import { wireOf, type Listener } from '../client/pg-internals.js';
import { columnOf, type ReadColumn } from './values.js';

/** Runs a statement as the client would, and then mends its values from the text that they came as. */
export async function readResult(
  { connection, send }: Session,
  form: ValueForm,
  sql: string,
  parameters?: readonly unknown[],
): Promise<{ rows: unknown[]; columns: readonly ResultColumn[] }> {
  const wire = await wireOf(connection);
  if (!wire) return { rows: await send(sql, parameters), columns: [] };
  let columns: (ReadColumn & { readonly at: number })[] = [];
  let mended: typeof columns = [];
  const texts: (string | null)[] = [];
  const listener: Listener = {
    onFields({ fields }) {
      // Of two columns with one name, a row has the last.
      const byName = new Map(
        fields.map((field, at) => [field.name, { ...columnOf(field, form), at }]),
      );
      columns = [...byName.values()];
      mended = columns.filter(({ mend }) => mend);
    },
    onRow({ fields: cells }) {
      for (const { at, needsOnlyText } of mended) {
        texts.push(cells[at] as string | null);
        if (needsOnlyText) cells[at] = null;
      }
    },
  };
  const rows = await wire.listening(listener, () => send<Record<string, unknown>>(sql, parameters));
  let next = 0;
  for (const row of rows) {
    for (const { name, type, mend } of mended) {
      const text = texts[next++];
      if (typeof text !== 'string') continue;
      const value = (row[name] = mend?.(text, row[name]));
      if (type?.kind === 'json' && needsMark(value, text)) markAsJson(row, name);
    }
  }
  return { rows, columns };
}
