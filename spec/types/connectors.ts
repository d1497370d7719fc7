// The plainest calls of the connectors compile, and a typed table still checks its rows.
import type { Kysely } from 'kysely';
import { sink } from 'rx-sluice';
import { linesOf, readCsv, readDeadLetters, readFiles, readJsonLines } from 'rx-sluice/files';
import { readParquet, readStdin, readWith, toCsv } from 'rx-sluice/files';
import { openSqlite, toSql } from 'rx-sluice/sql';
import * as z from 'zod';

declare const typed: Kysely<{ orders: { id: number } }>;
const untyped = openSqlite(':memory:');
const decode = (value: unknown) => Promise.resolve({ id: Number(value) });

readCsv('a.csv').pipe(toSql(untyped, 'orders'));
readParquet('a.parquet').pipe(toSql(untyped, 'orders', { upsertOn: ['id'] }));
readJsonLines('a.jsonl').pipe(toSql(untyped, 'orders'), toCsv('a.csv'));
readStdin().pipe(toSql(untyped, 'orders'));

readJsonLines('a.jsonl', { decode }).pipe(
  toSql(typed, 'orders'),
  sink((orders) => orders[0]?.id.toFixed()),
);

// @ts-expect-error: without decode, nothing says that a record is an order.
readJsonLines('a.jsonl').pipe(toSql(typed, 'orders'));

const Order = z.object({ id: z.coerce.number() });
for (const orders of [
  readCsv('a.csv', { decode: Order.parse }),
  readCsv('a.csv', { decode: Order.parseAsync, nullText: '' }),
  readCsv('a.csv', { columns: ['id'], decode: (row) => ({ id: row.id.length }) }),
  readParquet('a.parquet', { decode: Order.parse, onError: 'skip' }),
  readStdin({ format: 'csv', decode: Order.parse }),
  readWith({ decode: linesOf }, 'a.txt', { decode: (line) => ({ id: line.length }) }),
  readFiles('*', { decode: Order.parse, delimiter: ';', follow: true }),
  readDeadLetters('*', { decode: ({ value }) => Order.parse(value) }),
]) {
  orders.pipe(sink((batch) => batch[0]?.id.toFixed()));
}

readFiles('*').pipe(toSql(untyped, 'orders'));
// @ts-expect-error: a cell may be null.
readCsv('a.csv', { nullText: '', decode: (row) => row.id.length });
