import { setImmediate } from 'node:timers/promises';
import { pull, run } from 'rx-sluice';
import { expect, test } from 'vitest';
import { connectorSink } from '../../../../lib/io/connector/sink.js';

test('a sink that holds its input gets one more batch on letting go, however often it does', async () => {
  let read = 0;
  function* batches() {
    while (read < 5) yield [++read];
  }
  const writes = [];
  const holding = connectorSink('holding', { prefetch: 2 }, ({ holdInput }) => ({
    write: () => new Promise((finish) => writes.push({ release: holdInput(), finish })),
  }));
  const done = run(pull(batches).pipe(holding));

  await setImmediate();
  expect(read).toBe(2);
  writes[0].release();
  writes[0].release();
  await setImmediate();
  expect(read).toBe(3);

  writes[0].finish();
  await setImmediate();
  expect([writes.length, read]).toEqual([2, 3]);

  for (const { release, finish } of writes) {
    release();
    finish();
    await setImmediate();
  }
  expect((await done).stages.at(-1).emitted).toBe(5);
});
