import { pipe, type MonoTypeOperatorFunction } from 'rxjs';
import { queue } from '../../../../operators/queue.js';
import { untilDrain } from '../../../../operators/until-drain.js';

/** For a source that only says "look again". It ends at a drain, and saves up one while the next stage is busy. */
export const asWakeUps = <T>(name: string): MonoTypeOperatorFunction<T> =>
  pipe(untilDrain(), queue({ name, capacity: 1, overflow: 'drop-oldest' }));
