import type { VNode } from 'preact';
import type { BatchFrame, PoolFrame, SchedulerFrame } from '../model/frame.js';
import { count, duration } from './format.js';
import { Card, classes, Table, type TableColumns } from './parts.js';

/** More slots than this are drawn as one bar. */
const MOST_DRAWN_APART = 64;

const OBSTACLES = {
  pool: 'waits for its pool',
  maxConcurrent: 'waits for a batch to end',
  partitions: 'waits for slots',
  turn: 'waits for its turn',
};

const COLUMNS: TableColumns<BatchFrame> = {
  Pipeline: ({ name }) => name,
  Pool: ({ pool }) => pool,
  Slots: ({ partitions }) => count(partitions),
  State: ({ waitsFor }) => (waitsFor ? OBSTACLES[waitsFor] : 'runs'),
  For: ({ forMs }) => duration(forMs),
};

/** Who holds the scheduler's slots, and who waits for them. */
export function SchedulerView(stats: SchedulerFrame): VNode {
  const { partitions, partitionsInUse, running, waiting, waitingCount, pools } = stats;
  const free = Math.max(0, partitions - partitionsInUse);
  const gaps = partitions > MOST_DRAWN_APART ? [free] : Array<number>(free).fill(1);
  const unlisted = waitingCount - waiting.length;
  return (
    <Card title={`Scheduler: ${count(partitionsInUse)} of ${count(partitions)} slots taken`}>
      <div class="slots">
        {running.map((batch) => slots(batch.partitions, batch.name))}
        {gaps.map((width) => slots(width))}
      </div>
      <Table columns={COLUMNS} items={[...running, ...waiting]} />
      <ul class="notes muted">
        {unlisted > 0 && <li>{count(unlisted)} more wait.</li>}
        {pools.map(poolNote)}
      </ul>
    </Card>
  );
}

const slots = (width: number, holder?: string): VNode => (
  <span class={classes({ taken: holder !== undefined })} style={{ flexGrow: width }}>
    {holder}
  </span>
);

function poolNote({ name, running, maxConcurrency, waiting, refused }: PoolFrame): VNode {
  const most = maxConcurrency === null ? '' : ` of ${maxConcurrency}`;
  const counts = `${running}${most} running, ${waiting} waiting, ${count(refused)} refused`;
  return <li>{`Pool ${name}: ${counts}.`}</li>;
}
