import { equal } from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { lookup, paginate, run, sink, unbatch } from 'rx-sluice';
import { peakMegabytes } from '../measure.js';

const PAGE = 500;

const peakFor = (count) => async () => {
  let written = 0;
  const pageAt = (at) => Array.from({ length: PAGE }, (_, id) => ({ id: at + id, text: 'record' }));
  await run(
    paginate({
      fetch: (at = 0) => nextTurn(pageAt(at)),
      next: (_, { cursor = 0 }) => cursor + PAGE < count && cursor + PAGE,
      checkpoint: { load: () => undefined, save: () => undefined },
    }).pipe(
      unbatch(),
      lookup({
        key: ({ id }) => id,
        loadMany: (ids) => new Map(ids.map((id) => [id, id])),
        ttlMs: 60_000,
        maxKeys: 10_000,
      }),
      sink(() => void written++),
    ),
  );
  equal(written, count);
  return peakMegabytes();
};

export const title =
  'Peak memory of paginate with a checkpoint, into a lookup of keys that never recur';
export const unit = 'MB';
export const rounds = 3;

export const contenders = { '500,000': peakFor(5e5), '5 million': peakFor(5e6) };

export const ratios = [{ of: '5 million', to: '500,000', atMost: 1.2 }];
