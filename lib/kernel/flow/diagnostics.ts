import { ReceiptError } from '../../base/errors.js';

const CURES =
  'Use a stage in its place: batch() for bufferCount and bufferTime, sequential() or parallel() ' +
  'for an async concatMap, mergeMap or switchMap, rateLimit() or a handler that waits for delay. ' +
  'If the operator only drops values, as filter does, wrap it in dropping().';

/** For a record with a receipt that reached no stage. `next` is the nearest stage in sight. */
export function unclaimedRecord(producer: string, next: string | undefined): ReceiptError {
  const cause =
    next === undefined
      ? `a record from ${producer} reached no stage. A pipeline that acknowledges must end in a ` +
        'sink, run(), iterate() or acknowledge(). If it does, an operator may be holding the record.'
      : `an operator between ${producer} and ${next} kept a record, and may pass it on later.`;
  return new ReceiptError(`Cannot tell when to acknowledge: ${cause} ${CURES}`);
}

export function warnOfPileUp(producer: string, next: string, missing: number): void {
  // eslint-disable-next-line no-console -- The manual names console.warn for this one.
  console.warn(
    `rx-sluice: ${producer} has emitted ${missing} more values than ${next} has received. ` +
      `An operator between them may be queueing without limit. ${CURES}`,
  );
}
