// `shard` with a store, wherever an operator may stand, and with no `state` given to the run.
import { sql } from 'kysely';
import { distribute, iterate, parallel, pull, run, sequential, shard, sink } from 'rx-sluice';
import { openSqlite, sqlState } from 'rx-sluice/sql';
import * as rx from 'rxjs';
import { beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { silentLog } from '../../../../lib/base/log.js';
import { collect } from '../../../support/flow.js';
import { tempDir } from '../../../support/temp-dir.js';
import { elapse } from '../../../support/virtual-time.js';
import { Database, pause } from '../commits/world.js';

const COUNT = 40;
const records = Array.from({ length: COUNT }, (_, id) => ({ id, key: id % 4 }));
const keyOf = ({ key }) => key;
const add = async (record, { state }) => ((state.value = (state.value ?? 0) + 1), record);

let [db, counting, written, acknowledged] = [];
const total = () =>
  [...db.rows({ kind: 'keys' }).values()].reduce(
    (sum, { text }) => sum + JSON.parse(text.slice(2))[0],
    0,
  );

/** Each makes a pipeline that counts every record once. */
const shapes = {
  plain: (input) => input.pipe(counting()),
  toArray: (input) => input.pipe(counting(), written(), rx.toArray()),
  reduce: (input) =>
    input.pipe(
      counting(),
      written(),
      rx.reduce((count) => count + 1, 0),
    ),
  'branches of distribute': (input) =>
    input.pipe(distribute(() => counting(), { workers: 2, by: keyOf })),
  "a handler's pipeline": (input) => input.pipe(sequential((one) => rx.of(one).pipe(counting()))),
  "a handler's source": (input) => input.pipe(shard(keyOf, (one) => pull([one]).pipe(counting()))),
  concatMap: (input) => input.pipe(rx.concatMap((one) => rx.of(one).pipe(counting()))),
  'concatMap with a promise': (input) =>
    input.pipe(rx.concatMap((one) => rx.from(pause(60).then(() => one)).pipe(counting()))),
  'concatMap with a source': (input) =>
    input.pipe(rx.concatMap((one) => pull([one]).pipe(counting()))),
  groupBy: (input) =>
    input.pipe(
      rx.groupBy(keyOf),
      rx.mergeMap((group) => group.pipe(counting())),
    ),
  'groupBy with a sink for each group': (input) =>
    input.pipe(
      rx.groupBy(keyOf),
      rx.mergeMap((group) => group.pipe(counting(), written())),
    ),
  concat: (input) =>
    rx.concat(rx.EMPTY.pipe(counting()), input.pipe(counting()), pull([]).pipe(counting())),
  'share after it': (input) => {
    const shared = input.pipe(counting(), rx.share());
    return rx.merge(shared.pipe(parallel(async (one) => one)), shared.pipe(sink(() => pause(60))));
  },
  'share before it': (input) => {
    const shared = input.pipe(rx.share());
    return rx.merge(shared.pipe(sink(() => pause(60))), shared.pipe(counting()));
  },
};

const ends = {
  run: (pipeline) => run(pipeline, { log: silentLog }),
  lastValueFrom: (pipeline) => rx.lastValueFrom(pipeline),
  iterate: (pipeline) => collect(iterate(pipeline)),
  subscribe: (pipeline) =>
    new Promise((complete, error) => pipeline.subscribe({ complete, error })),
};

const sources = {
  pull: () => pull(records),
  from: () => rx.from(records),
  interval: () =>
    rx.interval(30).pipe(
      rx.take(COUNT),
      rx.map((at) => records[at]),
    ),
  acknowledged: () => pull(records, { id: ({ id }) => id, ack: () => acknowledged.push(total()) }),
};

describe.each(Object.keys(ends))('%s ends only once the state is stored', (end) => {
  beforeEach(() => {
    vi.useFakeTimers();
    vi.spyOn(process, 'emitWarning').mockReturnValue();
    [db, acknowledged] = [new Database(), []];
    const state = db.connect()();
    counting = () => shard(keyOf, add, { state });
  });

  const finish = (pipeline) => {
    const limit = setTimeout(() => vi.clearAllTimers(), 60_000);
    return elapse(ends[end](pipeline).then(total)).finally(() => clearTimeout(limit));
  };

  it.each(
    Object.keys(shapes).flatMap((shape) => Object.keys(sources).map((source) => [shape, source])),
  )('for %s, behind %s', async (shape, source) => {
    // What is acknowledged has to end in a sink.
    written = () => (source === 'acknowledged' ? sink(() => undefined) : rx.identity);
    const last = /toArray|reduce|each group/.test(shape) ? rx.identity : written();
    const finishing = finish(shapes[shape](sources[source]()).pipe(last));
    // A loop is the last to work on a record, and these would give it none before the end.
    if (end === 'iterate' && source === 'acknowledged' && /toArray|reduce/.test(shape)) {
      await expect(finishing).rejects.toThrow('Cannot tell when to acknowledge');
      return;
    }
    expect(await finishing).toBe(COUNT);
    // No record is acknowledged before its change is stored.
    expect(acknowledged.filter((stored, at) => stored <= at)).toEqual([]);
    expect(acknowledged).toHaveLength(source === 'acknowledged' ? COUNT : 0);
  });

  it.each(['pull', 'from', 'interval'])('for repeat and concat, behind %s', async (source) => {
    const once = sources[source]().pipe(counting());
    expect(await finish(rx.concat(once.pipe(rx.repeat(2)), once))).toBe(3 * COUNT);
  });
});

it("a handler may write to the store's own SQLite file", async () => {
  const file = `${tempDir()}/state.db`;
  const [own, other] = [openSqlite(file), openSqlite(file)];
  onTestFinished(() => Promise.all([own.destroy(), other.destroy()]));
  await sql`create table seen (id integer)`.execute(own);
  const note = async (record, context) => {
    await sql`insert into seen values (${record.id})`.execute(record.id % 2 ? own : other);
    return add(record, context);
  };
  async function* withPauses() {
    for (const record of records) yield pause(record.id % 10 ? 0 : 20).then(() => record);
  }
  await run(pull(withPauses).pipe(shard(keyOf, note, { state: sqlState(own, 'counts') })));
  const { rows } = await sql`select count(*) as count from seen`.execute(own);
  const states = await sql`select state from rx_sluice_state`.execute(own);
  expect([rows, states.rows]).toEqual([[{ count: COUNT }], Array(4).fill({ state: '1:[10]' })]);
});
