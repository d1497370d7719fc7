// Runs totals.ts three times over, kills and freezes those processes while readings come in, and then
// checks every total. It makes the topic `readings` and the table `minutes`, which must not exist.
import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as wait } from 'node:timers/promises';
import { Admin } from '@platformatic/kafka';
import pg from 'pg';
import { batch, pull, run } from 'rx-sluice';
import { toKafka } from 'rx-sluice/kafka';

const { KAFKA_BROKERS, DATABASE_URL } = process.env;
if (!KAFKA_BROKERS || !DATABASE_URL) throw new Error('Set KAFKA_BROKERS and DATABASE_URL.');

const METERS = 60;
const BEGIN = Date.UTC(2026, 0, 1);

const kafka = new Admin({
  clientId: 'meters',
  bootstrapBrokers: KAFKA_BROKERS.split(','),
  timeout: 60_000,
});
const pool = new pg.Pool({ connectionString: DATABASE_URL });
await kafka.createTopics({ topics: ['readings'], partitions: 6 });
await pool.query(
  'create table minutes (meter text, minute timestamptz, watts integer, process integer)',
);

const expected = new Map<string, number>();
let minutes = 0;

/** Every meter reports once a second. */
async function sendMinute(): Promise<void> {
  const minute = BEGIN + 60_000 * minutes++;
  const readings = Array.from({ length: 60 * METERS }, (_, n) => ({
    meter: `meter-${n % METERS}`,
    at: minute + 1000 * Math.floor(n / METERS),
    watts: (n * 7919 + minutes) % 1000,
  }));
  for (const { meter, watts } of readings) {
    const window = `${meter} ${minute}`;
    expected.set(window, (expected.get(window) ?? 0) + watts);
  }
  await run(
    pull(readings).pipe(batch(), toKafka(kafka, { topic: 'readings', key: (one) => one.meter })),
  );
}

const workers = new Set<ChildProcess>();
process.on('exit', () => {
  for (const worker of workers) worker.kill('SIGKILL');
});
process.on('SIGTERM', () => process.exit(1));

function launch(): ChildProcess {
  const worker = fork(new URL('totals.ts', import.meta.url));
  worker.on('exit', (code) => {
    if (code) throw new Error(`A worker has failed, with the code ${code}.`);
  });
  workers.add(worker);
  return worker;
}

/** Sends minutes until one has been summed by just these processes. */
async function untilSharedBy(...sharers: ChildProcess[]): Promise<void> {
  for (;;) {
    await sendMinute();
    const closed = [new Date(BEGIN + 60_000 * (minutes - 2))];
    let rows: { process: number }[] = [];
    while (rows.length < METERS) {
      await wait(100);
      ({ rows } = await pool.query('select process from minutes where minute = $1', closed));
    }
    const writers = new Set(rows.map(({ process }) => process));
    if (writers.size === sharers.length && sharers.every(({ pid = 0 }) => writers.has(pid))) return;
  }
}

/** Sends the signal while readings are under way. */
async function disturb(worker: ChildProcess, signal: NodeJS.Signals): Promise<void> {
  await sendMinute();
  await Promise.all([sendMinute(), wait(50 * Math.random()).then(() => worker.kill(signal))]);
}

const [a, b, c] = [launch(), launch(), launch()];
await sendMinute();
await untilSharedBy(a, b, c);
console.log('Three processes share the partitions.');

await disturb(a, 'SIGKILL');
const d = launch();
await untilSharedBy(b, c, d);
console.log('One was killed, and a new one has joined.');

await disturb(b, 'SIGSTOP');
await untilSharedBy(c, d);
console.log('One is frozen, and the others have its partitions.');

b.kill('SIGCONT');
await untilSharedBy(b, c, d);
console.log('It has woken, and has joined again.');

await disturb(c, 'SIGKILL');
await disturb(d, 'SIGTERM');
await untilSharedBy(b);
console.log('Another was killed and one was drained. The last has all the partitions.');

b.kill('SIGTERM');
await once(b, 'exit');

const { rows } = await pool.query<{ meter: string; minute: Date; watts: number }>(
  'select meter, minute, watts from minutes',
);
const found = new Map(rows.map((row) => [`${row.meter} ${row.minute.getTime()}`, row.watts]));
const wrong = [...found].filter(([window, watts]) => expected.get(window) !== watts);
// The last minute is still open.
const missing = expected.size - METERS - found.size;
console.log(
  `${wrong.length} totals are wrong, ${missing} missing and ${rows.length - found.size} repeated.`,
);
await Promise.all([kafka.close(), pool.end()]);

// Prints:
// Three processes share the partitions.
// One was killed, and a new one has joined.
// One is frozen, and the others have its partitions.
// It has woken, and has joined again.
// Another was killed and one was drained. The last has all the partitions.
// 0 totals are wrong, 0 missing and 0 repeated.
