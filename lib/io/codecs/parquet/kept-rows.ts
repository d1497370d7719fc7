import type { KeyValue } from 'hyparquet';
import { describe } from '../../../base/options.js';
import type { FileContent } from '../codec.js';
import { chooseColumns } from './columns.js';
import { readParquetOptions } from './options.js';
import { demand } from './problem.js';
import { recast } from './recast.js';
import { fromParquet, groupReader } from './row-groups.js';
import { isWritable, nameOf, type Field } from './types.js';

const CURE = 'Write to another file';

const listed = (fields: readonly Field[]): string =>
  fields
    .map(({ name, type }) => `${name} (${nameOf(type)})`)
    .sort()
    .join(', ');

/**
 * The stored values of each run of rows of a file that is added to, which must have the `given` columns.
 * `choose` is told the file's, and gives the sink's: those first, and perhaps wider.
 */
export function keptRowsOf(
  old: FileContent,
  given: readonly Field[] | false,
  choose: (own: readonly Field[], notes: readonly KeyValue[]) => readonly Field[],
): AsyncIterable<unknown[][]> {
  const limit = { maxBytes: readParquetOptions.maxRowGroupBytes.default, cure: CURE };
  return fromParquet(old, async function* (file, { root, groups, notes }) {
    const own = chooseColumns(root, {});
    if (own.length === 0) return;
    for (const { name, type } of own) {
      demand(
        isWritable(type),
        `column ${describe(name)} has a type that cannot be written. ${CURE}`,
      );
    }
    const [has, wants] = [listed(own), listed(given || own)];
    demand(has === wants, `its columns are ${has}, and not ${wants}. ${CURE}`);
    const fields = choose(own, notes);
    for (const [index, group] of groups.entries()) {
      for (const values of await groupReader(group, index, own, limit)(file)) {
        yield fields.map((field, at) => {
          const type = own[at]?.type;
          const stored = values[at] ?? new Array<null>(values[0]?.length ?? 0).fill(null);
          return type ? recast(stored, type, field) : stored;
        });
      }
    }
  });
}
