import { MOST_BYTES } from '../../../base/size.js';
import type { ReadContext, RowDelivery } from './cursor.js';
import { RowCount } from './resuming.js';

/** A result that fits in its first page gives its connection back before any row leaves. */
const FIRST_PAGE_BYTES = 4 * MOST_BYTES;

/** Reads a result once, in pages, and delivers each in parts that a drain can finish. */
export async function* readOnce<Row>(context: ReadContext<Row>): AsyncGenerator<RowDelivery<Row>> {
  const { name, resume } = context;
  const count = resume && new RowCount(name, await resume());
  // An earlier run has read to the end, and the result has changed since. So this is another.
  if (!(yield* readFrom(context, count))) yield* readFrom(context, new RowCount(name, undefined));
}

async function* readFrom<Row>(
  context: ReadContext<Row>,
  count: RowCount | undefined,
): AsyncGenerator<RowDelivery<Row>, boolean> {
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
    if (count?.passOver(page, cursor.isDone) === false) return cursor.close().then(() => false);
    while (page.length > 0) {
      const records = page.splice(0, wanted());
      yield { records, positionAfter: count?.take(records, false) };
    }
    if (cursor.isDone) break;
    page = await cursor.next(cursor.isStream ? Math.min(fetchSize, wanted()) : fetchSize);
  }
  if (count) yield { records: [], positionAfter: count.take([], true) };
  return true;
}
