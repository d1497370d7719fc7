import { join } from 'node:path';
import { run, start } from 'rx-sluice';
import { readCsv, readJsonLines, readParquet } from 'rx-sluice/files';
import { toCsv, toJsonLines, toParquet } from 'rx-sluice/files';
import { receiveHttp } from 'rx-sluice/http';
import { readJetStream } from 'rx-sluice/nats';
import { readRedisStream } from 'rx-sluice/redis';
import { tap } from 'rxjs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { all } from '../../support/files.js';
import { openStream, parse } from '../../support/nats.js';
import { useRedis } from '../../support/redis.js';
import { startNats } from '../../support/servers/index.js';
import { tempDir } from '../../support/temp-dir.js';

const numbers = (from, length) => Array.from({ length }, (_, at) => from + at);
const numbersIn = async (source) => (await all(source)).map(({ n }) => Number(n));
/** So that only the source's wait can finish a file. */
const NO_TIMER = { rollMs: 3_600_000 };

describe('behind Redis', () => {
  const rig = useRedis();

  it.each([
    ['a.csv', readCsv, toCsv],
    ['a.jsonl.gz', readJsonLines, toJsonLines],
    ['a.parquet', readParquet, toParquet],
  ])('%s has the entries of every run', async (name, read, write) => {
    const path = join(tempDir(), name);
    const options = { stream: 's', group: 'g', snapshot: true, decode: ({ fields }) => fields };
    for (const more of [numbers(1, 1000), numbers(1001, 5), []]) {
      await rig.add('s', more);
      await run(readRedisStream(rig.client(), options).pipe(write(path)));
    }
    expect(await numbersIn(read(path))).toEqual(numbers(1, 1005));
  });
});

it('toParquet takes more from JetStream than may be unacknowledged', async () => {
  const server = await startNats();
  onTestFinished(() => server.stop());
  const records = numbers(1, 2500).map((n) => ({ n }));
  const { consumer, close } = await openStream(server, records);
  onTestFinished(close);
  const path = join(tempDir(), 'a.parquet');
  const source = readJetStream(consumer, { decode: parse });
  const isLast = (batch) => batch.at(-1).n === records.length;
  const drainAtEnd = tap((batch) => void (isLast(batch) && running.drain()));
  const running = start(source.pipe(toParquet(path, NO_TIMER), drainAtEnd));
  await running.done;
  expect(await numbersIn(readParquet(path))).toEqual(numbers(1, 2500));
});

it('toParquet has stored a request by the time that its sender is answered', async () => {
  const path = join(tempDir(), 'a.parquet');
  let onListening;
  const listening = new Promise((resolve) => (onListening = resolve));
  const running = start(receiveHttp({ port: 0, onListening }).pipe(toParquet(path, NO_TIMER)));
  const { port } = await listening;
  for (const n of [1, 2, 3]) {
    const headers = { 'content-type': 'application/json' };
    const request = { method: 'POST', headers, body: JSON.stringify({ n }) };
    expect((await fetch(`http://127.0.0.1:${port}/`, request)).status).toBe(200);
    expect(await numbersIn(readParquet(path))).toEqual(numbers(1, n));
  }
  await running.drain();
});
