import { bufferCount, bufferTime } from 'rxjs';
import { peakMegabytes } from '../measure.js';
import { acknowledged, withStock } from '../paid-orders.js';

const peakFor =
  (millions, buffer) =>
  async ({ records = 1_000_000 }) => {
    await acknowledged(millions * records, withStock(buffer));
    return peakMegabytes();
  };

export const title = 'Peak memory of pull with ack, filter, tap, mergeMap, a buffer and concatMap';
export const unit = 'MB';
export const rounds = 3;

export const contenders = {
  'bufferCount, 1 million': peakFor(1, bufferCount(500)),
  'bufferCount, 10 million': peakFor(10, bufferCount(500)),
  'bufferTime, 1 million': peakFor(1, bufferTime(10)),
  'bufferTime, 10 million': peakFor(10, bufferTime(10)),
};

export const ratios = [
  { of: 'bufferCount, 10 million', to: 'bufferCount, 1 million', atMost: 1.2 },
  { of: 'bufferTime, 10 million', to: 'bufferTime, 1 million', atMost: 1.2 },
];
