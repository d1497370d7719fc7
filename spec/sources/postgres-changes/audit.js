import { batch, shard, unbatch } from 'rx-sluice';
import { identity, pipe } from 'rxjs';

/**
 * With a store, fails unless each row has one history with no gap and no repeat. Its writers add one
 * to `n` in each update. The beat of its batches has a commit come every few changes.
 */
export function audited(state, size) {
  if (!state) return identity;
  function check(change, { state: known }) {
    const { op, row, before } = change;
    const isRight = {
      create: known.value === undefined,
      update: known.value === row.n - 1,
      delete: (known.value !== undefined) === (before !== undefined),
    }[op];
    if (!isRight) throw new Error(`${op} of ${row.id} to ${row.n} came after ${known.value}.`);
    known.value = op === 'delete' ? undefined : row.n;
    return change;
  }
  return pipe(
    unbatch(),
    shard(({ row }) => row.id, check, { state, concurrency: 1 }),
    batch({ size, everyMs: 20 }),
  );
}
