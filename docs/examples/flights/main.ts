// npm run flights: totals 3 million flights by airport and day. Kill it when you like, and start it again.
// The flights are from the U.S. Bureau of Transportation Statistics, by way of vega-datasets.
import { rmSync } from 'node:fs';
import { sql, type Kysely } from 'kysely';
import { aggregate, batch, iterate, start, unbatch } from 'rx-sluice';
import { readParquet } from 'rx-sluice/files';
import { openSqlite, sqlState, toSql } from 'rx-sluice/sql';
import { map, throttleTime, type Observable } from 'rxjs';

const FLIGHTS = new URL('../data/flights-3m.parquet', import.meta.resolve('vega-datasets'));
const FLIGHT_COUNT = 3_000_000;
const DATABASE = 'flights.db';
const [HOUR, DAY] = [3_600_000, 86_400_000];

interface Flight {
  date: Date;
  origin: string;
  delay: number | bigint;
}

interface Totals {
  days: number;
  flights: number;
  delay: number;
}

type Database = Kysely<{ days: { airport: string; day: string; flights: number; delay: number } }>;

const readFlights = () =>
  readParquet(FLIGHTS, { columns: ['date', 'origin', 'delay'] }) as Observable<Flight[]>;

function totalInto(db: Database) {
  return start(
    readFlights().pipe(
      unbatch(),
      aggregate({
        key: (flight) => flight.origin,
        time: (flight) => flight.date,
        window: { sizeMs: DAY },
        graceMs: HOUR,
        initial: () => ({ flights: 0, delay: 0 }),
        reduce: ({ flights, delay }, flight) => ({
          flights: flights + 1,
          delay: delay + Number(flight.delay),
        }),
      }),
      map(({ key, start, value }) => ({ airport: key, day: dayOf(start), ...value })),
      batch(),
      toSql(db, 'days'),
    ),
    { state: sqlState(db, 'flights') },
  );
}

const dayOf = (ms: number) => new Date(ms).toISOString().slice(0, 10);
const count = (number: number) => number.toLocaleString('en');
const inWords = ({ days, flights, delay }: Totals) =>
  `${count(flights)} flights and ${count(delay)} minutes of delay, in ${count(days)} rows`;

/** The table has no key, so nothing but the commits keeps a row from coming twice. */
async function open(): Promise<Database> {
  const db: Database = openSqlite(DATABASE);
  await sql`create table if not exists days (airport text, day text, flights integer, delay integer)`.execute(
    db,
  );
  return db;
}

async function totalsIn(db: Database): Promise<Totals> {
  const { rows } = await sql<Totals>`
    select count(*) as days, total(flights) as flights, total(delay) as delay from days`.execute(
    db,
  );
  return rows[0] as Totals;
}

async function totalsOfPlainLoop(): Promise<Totals> {
  const [days, totals] = [new Set<string>(), { flights: 0, delay: 0 }];
  for await (const flights of iterate(readFlights())) {
    for (const { origin, date, delay } of flights) {
      days.add(`${origin} ${Math.floor(date.getTime() / DAY)}`);
      totals.flights++;
      totals.delay += Number(delay);
    }
  }
  return { days: days.size, ...totals };
}

let db = await open();
let stored = await totalsIn(db);
if (stored.flights >= FLIGHT_COUNT) {
  console.log('The last run got to the end, so this one starts over.');
  await db.destroy();
  for (const suffix of ['', '-wal', '-shm']) rmSync(DATABASE + suffix, { force: true });
  stored = await totalsIn((db = await open()));
}
if (stored.days > 0) console.log(`Going on after ${inWords(stored)}.`);
console.log(`Press Ctrl+C or kill -9 ${process.pid} when you like, and run npm run flights again.`);

const { done, stats$ } = totalInto(db);
stats$.pipe(throttleTime(900)).subscribe(({ stages, state }) => {
  const watermark = stages.find(({ name }) => name === 'aggregate')?.watermark;
  if (watermark && state === 'running') console.log(`At ${dayOf(watermark)}`);
});
await done;

const [got, wanted] = [inWords(await totalsIn(db)), inWords(await totalsOfPlainLoop())];
await db.destroy();
console.log(`${DATABASE} has    ${got}.`);
console.log(`A plain loop gets ${wanted}.`);
process.exitCode = got === wanted ? 0 : 1;
