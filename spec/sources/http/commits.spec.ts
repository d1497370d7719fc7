import { receiveHttp } from 'rx-sluice/http';
import { expect, it } from 'vitest';
import { counted, countsIn, embedded, meddle, started, totalIn } from '../../support/exact.js';
import { deferred } from '../../support/flow.js';
import { askedToRetry, post } from './receiver.js';

const records = (count) => Array.from({ length: count }, (_, n) => ({ n }));
const keyed = (key) => ({ 'idempotency-key': key });

async function counting(db, options = {}, before?) {
  const listening = deferred();
  const source = receiveHttp({ port: 0, onListening: listening.resolve, ...options });
  const run = started(counted(source, countsIn(db), before));
  const { url } = await listening.promise;
  return { run, send: (body, headers?) => post(url, body, headers) };
}

it('counts the records of an Idempotency-Key once, also in a later run with other batches', async () => {
  const db = await embedded();
  for (const batchSize of [3, 1000]) {
    const { run, send } = await counting(db, { batchSize });
    for (const key of ['a', 'a', 'a1', 'x'.repeat(5000)]) {
      expect(await send(records(20), keyed(key))).toMatchObject({ status: 200, records: 20 });
    }
    await run.drain();
    expect(await totalIn(db)).toBe(60);
  }
});

it('counts a new body under a key that was used before, and a repeat of either once', async () => {
  const db = await embedded();
  const { send } = await counting(db);
  const bodies = [[{ n: 1 }], [{ n: 2 }, { n: 3 }]];
  for (const body of [...bodies, ...bodies]) await send(body, keyed('a'));
  expect(await totalIn(db)).toBe(3);
});

it.each([
  ['finished', 200],
  ['accepted', 202],
])(
  'with reply %s, answers after the commit, and takes a request with no key as new',
  async (reply, status) => {
    const db = await embedded();
    const { send } = await counting(db, { reply });
    for (const total of [2, 4, 6]) {
      expect(await send(records(2))).toMatchObject({ status });
      expect(await totalIn(db)).toBe(total);
    }
  },
);

it('loses no record of many requests that wait for their keys to be looked up', async () => {
  const db = await embedded();
  const { send } = await counting(db);
  const answers = await Promise.all(records(60).map(({ n }) => send(records(5), keyed(n % 40))));
  expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([200]));
  expect(await totalIn(db)).toBe(200);
});

it('confirms neither a request nor its duplicate if their commit fails, and stays open', async () => {
  const db = await embedded();
  const [entered, gate, arrived] = [deferred(), deferred(), deferred()];
  let decoded = 0;
  const decode = (value) => (value.isSlow && ++decoded === 2 && arrived.resolve(), value);
  const before = ({ isSlow }) => isSlow && (entered.resolve(), gate.promise);
  const { send } = await counting(db, { decode }, before);
  await send({});
  const original = send({ isSlow: true }, keyed('a'));
  await entered.promise;
  const duplicate = send({ isSlow: true }, keyed('a'));
  await arrived.promise;
  await meddle(db);
  gate.resolve();
  expect(await original).toMatchObject(askedToRetry(503));
  // The duplicate is either turned away too, or takes the original's place.
  const { status } = await duplicate;
  expect([status, await totalIn(db)]).toEqual(status === 200 ? [200, 1002] : [503, 1001]);
  expect(await send({ isSlow: true }, keyed('a'))).toMatchObject({ status: 200 });
  expect(await totalIn(db)).toBe(1002);
});

it('goes by `id`, and refuses a record that has none', async () => {
  const db = await embedded();
  const { send } = await counting(db, { id: ({ n }) => n });
  await Promise.all([send(records(3)), send(records(5))]);
  expect(await send([{ n: 9 }, {}])).toMatchObject({
    status: 422,
    error: expect.stringMatching(/Record 2: .*an id is/),
  });
  expect(await totalIn(db)).toBe(5);
});
