import { setImmediate } from 'node:timers/promises';
import { pull, sink, start } from 'rx-sluice';
import { expect, test, vi } from 'vitest';
import { connectorSink } from '../../../../lib/io/connector/sink.js';
import { upTo } from '../../../support/flow.js';

/** Five batches go to a sink whose writes end when the test says so. */
async function stalled(size, sinkOf = sink) {
  const seen = { read: 0, writes: [] };
  function* batches() {
    while (seen.read < 5) {
      seen.read++;
      yield upTo(size);
    }
  }
  const write = () => new Promise((finish) => seen.writes.push(finish));
  const handle = start(pull(batches).pipe(sinkOf(write, { prefetch: 2 })));
  await setImmediate();
  return Object.assign(seen, { handle });
}

async function microtasks() {
  for (let turn = 0; turn < 20; turn++) await Promise.resolve();
}

test.each([
  ['a large batch only once its write is on its way', 1000, 3],
  ['a small batch at once', 10, 4],
])('a sink reads on behind %s', async (_, size, readAtOnce) => {
  const seen = await stalled(size);
  expect(seen.read).toBe(3);
  seen.writes[0]();
  await microtasks();
  expect([seen.writes.length, seen.read]).toEqual([2, readAtOnce]);
  await setImmediate();
  expect(seen.read).toBe(4);

  for (const finish of seen.writes) {
    finish();
    await microtasks();
  }
  expect((await seen.handle.done).stages.at(-1)).toMatchObject({ emitted: 5, queued: 0 });
});

test('a sink that tells when its write is sent keeps the room until then', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'setInterval', 'clearTimeout', 'clearInterval'] });
  let noteSent;
  const telling = (write, options) =>
    connectorSink('telling', options, (context) => {
      ({ noteSent } = context);
      return { write, tellsWhenSent: true };
    });
  const seen = await stalled(1000, telling);
  seen.writes[0]();
  await setImmediate();
  await setImmediate();
  expect([seen.writes.length, seen.read]).toEqual([2, 3]);
  noteSent();
  await setImmediate();
  expect(seen.read).toBe(4);
  seen.handle.abort();
});

test('a run that is aborted meanwhile reads no more', async () => {
  const seen = await stalled(1000);
  seen.writes[0]();
  await microtasks();
  seen.handle.abort();
  await setImmediate();
  expect(seen.read).toBe(3);
});
