import { MOST_BYTES } from '../../../base/size.js';
import type { ReadContext } from './cursor.js';
import type { RowDelivery } from './incremental.js';

/** A result that fits in its first page gives its connection back before any row leaves. */
const FIRST_PAGE_BYTES = 4 * MOST_BYTES;

/** Reads a result once, in pages, and delivers each in parts that a drain can finish. */
export async function* readOnce<Row>(context: ReadContext<Row>): AsyncGenerator<RowDelivery<Row>> {
  const { fetchSize, wanted } = context;
  let page: Row[] = [];
  // Once rows have left, starting over would repeat them.
  const cursor = await context.retrying(async () => {
    const cursor = context.openCursor(context.query.compile(context.db as never), wanted());
    page = await cursor.next(fetchSize, FIRST_PAGE_BYTES);
    return cursor;
  });
  await cursor.checkSpareConnection();
  for (;;) {
    while (page.length > 0) yield { records: page.splice(0, wanted()) };
    if (cursor.isDone) return;
    page = await cursor.next(fetchSize);
  }
}
