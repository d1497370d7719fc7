import type { QueryResult } from 'kysely';
import { MOST_BYTES, Scale } from '../../../base/size.js';
import type { Portal, PortalSetup } from '../portal.js';

/** Reads pages from the stream of a Kysely driver. Some drivers fetch in chunks of `chunkRows`. */
export function streamPortal<Row>(
  { connection, query }: PortalSetup<Row>,
  chunkRows = 4,
): Portal<Row> {
  // SQLite's drivers stream only what is marked as a select, which raw SQL is not.
  const select = { kind: 'SelectQueryNode' } as const;
  const node = query.query.kind === select.kind ? query.query : select;
  const results = connection.streamQuery<Row>({ ...query, query: node }, chunkRows);
  const scale = new Scale();
  return {
    isStream: true,
    open: () => Promise.resolve(),
    async fetch(size) {
      const rows: Row[] = [];
      for (let bytes = 0; rows.length < size && bytes < MOST_BYTES;) {
        const next: IteratorResult<QueryResult<Row>, unknown> = await results.next();
        if (next.done) return { rows, isLast: true };
        for (const row of next.value.rows) {
          rows.push(row);
          bytes += scale.weigh(row);
        }
      }
      return { rows, isLast: false };
    },
    close: async () => results.return?.(),
  };
}
