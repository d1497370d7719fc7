// Why a record's receipt cannot pass an operator, and the cure. Each goes into a `ReceiptError`.

const OR_ACKNOWLEDGE = 'or put acknowledge() before it';

export const wholeInput = (name: string): string =>
  `${name} answers only at the end of its input, so it would keep every record unacknowledged ` +
  'until then. Move it after the last sink or acknowledge(), or give it a part of the input, as ' +
  'in windowCount(1000) and mergeMap((part) => part.pipe(toArray())).';

export const drainedWhole = (name: string): string =>
  `${name} answers for its whole input, and the drain has cut that short. Its records are not ` +
  'committed, so the next run reads them again. To keep a partial result, use aggregate or shard with state.';

export const WHOLE_SEQUENCE =
  'sequenceEqual answers only at the end of its inputs. Move it after the last sink or acknowledge().';

export const PUBLISH_LAST =
  'publishLast emits only at the end of its input: move it after the last sink or acknowledge().';

export const TOGGLED_BUFFERS =
  'bufferToggle does not show which records are still in a buffer. Use buffer, bufferWhen or ' +
  `batch({ flushOn }) in its place, ${OR_ACKNOWLEDGE}.`;

export const dropAfterScan = (name: string): string =>
  `${name} drops values that have passed a scan (or mergeScan or switchScan), so their records ` +
  'may still wait in its accumulator. If the two make a buffer, use batch() in their place. If ' +
  `what is dropped needs no writing, wrap ${name} in dropping().`;

export const UNSHARED_PARTITION =
  'each half of partition (or each of two filters of one source) reads the source by itself, and ' +
  'would acknowledge the records of the other half unwritten. Put share() before them, or use ' +
  'route(). For one half, use filter.';

export const NO_SINK =
  'a record reached no stage. A pipeline that acknowledges must end in a sink, run(), iterate() ' +
  'or acknowledge().';

export const noSubscriber = (name: string): string =>
  `${name} had no subscriber for a record, so it would be lost. Subscribe to each branch, group ` +
  'or window at once and to its end, as mergeMap does with no limit. If such records need no ' +
  'writing, wrap the operators in dropping().';

export const NO_LATEST =
  'withLatestFrom got a record before its other inputs had a value, so it would be lost. Give ' +
  'them a first value with startWith. If such records need no writing, wrap it in dropping().';

const OWN_CURES =
  'Write it with stock operators, or as a handler of sequential() or parallel(), which may ' +
  'return an Observable.';

export const UNKNOWN_OPERATOR = 'an operator that is not stock RxJS';

export const KEPT_BY_UNKNOWN =
  `${UNKNOWN_OPERATOR}, or a stock one that was hidden behind it, kept a record, and may pass ` +
  `it on later. ${OWN_CURES} If it only drops values, as filter does, wrap it in dropping().`;

export const EMITTED_LATER =
  `${UNKNOWN_OPERATOR} emitted a value after the call that brought its record, which may have ` +
  `been acknowledged by then. ${OWN_CURES}`;

export const REPLAYED =
  'shareReplay (or publishReplay or publishBehavior) gave a late subscriber records that may have ' +
  `been acknowledged already. Subscribe every branch from the start, ${OR_ACKNOWLEDGE}.`;

export const SECOND_COPY =
  'an operator comes from a second copy of RxJS, whose operators cannot be told apart. Have the ' +
  'program and rx-sluice load one copy: `npm ls rxjs` lists them, and `npm dedupe` merges them.';

export const NO_STACKS =
  'this engine gives no stack traces, or too short ones, and stock operators are told apart by ' +
  'those. Allow stack traces of 50 calls, or use a stage such as sequential() or batch() in each ' +
  `operator's place, ${OR_ACKNOWLEDGE}.`;
