import { sql, type Kysely } from 'kysely';
import { batch, pull, run, shard } from 'rx-sluice';
import { openSqlite, sqlState, toSql } from 'rx-sluice/sql';

const db: Kysely<{ balances: { account: string; balance: number } }> = openSqlite(':memory:');
await sql`create table balances (account text, balance integer)`.execute(db);

// This broker loses every acknowledgement, so each run gets all its messages again.
const payments = [
  { id: 'p1', account: 'ann', amount: 30 },
  { id: 'p2', account: 'ann', amount: 12 },
];
const ack = () => undefined;

const pipeline = pull(payments, { ack, id: (payment) => payment.id }).pipe(
  shard(
    (payment) => payment.account,
    ({ account, amount }, { state }) => {
      state.value = (state.value ?? 0) + amount;
      return { account, balance: state.value };
    },
    { state: sqlState<number>(db, 'balances') },
  ),
  batch(),
  toSql(db, 'balances'),
);

await run(pipeline);
await run(pipeline);

for (const row of await db.selectFrom('balances').selectAll().execute())
  console.log(row.account, row.balance);
await db.destroy();

// Prints:
// ann 30
// ann 42
