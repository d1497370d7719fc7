import { describe, expect, test } from 'vitest';
import { parse } from '../../../support/amqp.js';
import {
  counted,
  countsIn,
  embedded,
  eventually,
  meddle,
  started,
  totalIn,
  windowed,
} from '../../../support/exact.js';
import { sorted } from '../../../support/flow.js';
import { expectExactCounts, numbered } from '../../../support/queues.js';
import { open, server } from './rig.js';

describe('readAmqp with a store', () => {
  test("counts each message id once, through a publisher's repeats and a rollback", async () => {
    const [{ source, add }, db] = [await open(numbered(30)), await embedded()];
    started(counted(source(), countsIn(db)));
    await eventually(() => totalIn(db)).toBe(30);
    await meddle(db);
    await add(numbered(40, 20));
    await eventually(() => totalIn(db)).toBe(1060);
  });

  test('counts other data under an id that was used before', async () => {
    const [{ source, add }, db] = [await open(), await embedded()];
    await add([{ n: 1 }, { n: 1 }, { n: 2 }], { messageId: 'same' });
    const seen = [];
    started(counted(source(), countsIn(db), ({ n }) => seen.push(n)));
    await eventually(() => sorted(seen)).toEqual([1, 2]);
  });

  test('fails on a message with no id, unless it is given one', async () => {
    const [{ source }, db] = [await open([{ n: 1 }, { n: 1 }, { n: 2 }]), await embedded()];
    const refused = started(counted(source({ onError: 'skip' }), countsIn(db)));
    await expect(refused.done).rejects.toThrow('has no messageId');
    const seen = [];
    started(counted(source({ id: ({ n }) => n }), countsIn(db), ({ n }) => seen.push(n)));
    await eventually(() => sorted(seen)).toEqual([1, 2]);
  });

  test('closes no window while another reader may hold older records', async () => {
    const [{ queue, source, add, connection }, db] = [await open(numbered(2)), await embedded()];
    const other = await connection.createChannel();
    await other.prefetch(2);
    const held = [];
    await other.consume(queue, (message) => held.push(message));
    await eventually(() => held.length).toBe(2);
    await add([{ id: 25 }]);
    const { windows, late, seen, run } = windowed(source({ decode: (one) => parse(one).id }), db);
    await eventually(() => [seen, run.stats().commits.count > 0]).toEqual([[25], true]);
    await other.close();
    await eventually(() => sorted(seen)).toEqual([0, 1, 25]);
    await add([{ id: 26 }]);
    await eventually(() => windows).toEqual([[0, 2]]);
    expect(late).toEqual([]);
  });

  test('counts exactly through kills', async () => {
    const { queue, add } = await open();
    await expectExactCounts({ port: server.port, queue }, add);
  });
});
