import type { QueryResult } from 'kysely';
import type { Portal, PortalSetup } from '../portal.js';

/** Reads pages from the stream of a Kysely driver. */
export function streamPortal<Row>({ connection, query, fetchSize }: PortalSetup<Row>): Portal<Row> {
  // SQLite's drivers stream only what is marked as a select, which raw SQL is not.
  const select = { kind: 'SelectQueryNode' } as const;
  const node = query.query.kind === select.kind ? query.query : select;
  const results = connection.streamQuery<Row>({ ...query, query: node }, fetchSize);
  return {
    open: () => Promise.resolve(),
    async fetch() {
      const page: Row[] = [];
      while (page.length < fetchSize) {
        const next: IteratorResult<QueryResult<Row>, unknown> = await results.next();
        if (next.done) break;
        for (const row of next.value.rows) page.push(row);
      }
      return page;
    },
    close: async () => results.return?.(),
  };
}
