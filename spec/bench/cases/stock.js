import { batch } from 'rx-sluice';
import { bufferCount, bufferTime } from 'rxjs';
import { secondsFor } from '../measure.js';
import { acknowledged, inParts, withStages, withStock } from '../paid-orders.js';

const cost =
  (feed, operators) =>
  async ({ records = 1_000_000 }) =>
    (1e9 * (await secondsFor(() => feed(records, operators)))) / records;

export const title =
  'A million orders with ack through filter, tap, mergeMap, a buffer and concatMap';
export const unit = 'ns a record';

export const contenders = {
  bufferCount: cost(acknowledged, withStock(bufferCount(500))),
  'stages by size': cost(acknowledged, withStages(batch({ size: 500, maxWaitMs: null }))),

  'bufferTime with a size': cost(acknowledged, withStock(bufferTime(10, null, 500))),
  'stages by size or time': cost(acknowledged, withStages(batch({ size: 500, maxWaitMs: 10 }))),

  // It waits for its timer whenever it holds the run's `maxBuffered`, which is 10,000.
  bufferTime: cost(acknowledged, withStock(bufferTime(10))),
  'stages by time': cost(acknowledged, withStages(batch({ size: 10_000, everyMs: 10 }))),

  'plain RxJS, fed in parts': cost(inParts, withStock(bufferCount(500))),
};

export const ratios = [
  { of: 'bufferCount', to: 'stages by size', atMost: 3 },
  { of: 'bufferTime with a size', to: 'stages by size or time', atMost: 3 },
  { of: 'bufferTime', to: 'stages by time', atMost: 3 },
  { of: 'bufferCount', to: 'plain RxJS, fed in parts' },
];
