// Every export of RxJS, with a pipeline for each that can have a record pass through it.
import * as rx from 'rxjs';
import * as op from 'rxjs/operators';
import { slowly } from './oracle.js';

const { asyncScheduler: async, identity, NEVER, of, pipe, timer } = rx;
const isOdd = ({ id }) => id % 2 === 1;
const late = (ms = 5) => timer(ms).pipe(op.map(() => 'other'));
const ticks = (ms = 7) => rx.interval(ms);
const fails = rx.throwError(() => new Error('It failed.'));
const nested = op.map(slowly());
const toArrays = op.mergeMap(op.toArray());
const ofSource = (operator) => (source) => of(source, of('other')).pipe(operator);
const twice = (shared) => rx.merge(shared, shared.pipe(op.bufferTime(9), op.delay(4)));
const counted = (second) => (source) => {
  let turns = 0;
  return rx.defer(() => (turns++ > 0 ? source : second));
};

/** They give what they give in plain RxJS, whatever the timing, and every record is acknowledged. */
export const exact = {
  bufferCount: [op.bufferCount(7), op.bufferCount(7, 3), op.bufferCount(2, 5), op.bufferCount(1)],
  catchError: [op.catchError(() => NEVER), (source) => fails.pipe(op.catchError(() => source))],
  concat: [op.concat(late()), (source) => rx.concat(late(), source)],
  concatAll: pipe(nested, op.concatAll()),
  concatMap: [op.concatMap(slowly()), op.concatMap((one) => (isOdd(one) ? [one, one] : []))],
  concatMapTo: op.concatMapTo(late(1)),
  concatWith: op.concatWith(late()),
  defaultIfEmpty: op.defaultIfEmpty('none'),
  defer: (source) => rx.defer(() => source.pipe(op.bufferCount(3))),
  delay: op.delay(20),
  delayWhen: op.delayWhen(() => timer(20)),
  dematerialize: pipe(op.materialize(), op.dematerialize()),
  distinct: op.distinct(({ id }) => id >> 1, NEVER),
  distinctUntilChanged: op.distinctUntilChanged((a, b) => b.id - a.id < 3),
  distinctUntilKeyChanged: op.distinctUntilKeyChanged('id', (a, b) => b - a < 3),
  endWith: op.endWith('last'),
  filter: pipe(op.filter(isOdd), op.tap(rx.noop)),
  finalize: op.finalize(rx.noop),
  flatMap: op.flatMap(slowly()),
  iif: (source) => rx.iif(() => true, source, NEVER),
  map: op.map((record) => ({ record })),
  mapTo: op.mapTo('same'),
  materialize: op.materialize(),
  mergeAll: [pipe(nested, op.mergeAll()), pipe(op.bufferCount(5), op.mergeAll())],
  mergeMap: [op.mergeMap(slowly()), op.mergeMap(slowly(), 3), op.mergeMap(async (one) => one)],
  mergeMapTo: op.mergeMapTo(late(1)),
  mergeScan: op.mergeScan((_, record) => slowly()(record), 0, 1),
  observeOn: op.observeOn(async, 5),
  onErrorResumeNext: [
    op.onErrorResumeNext(late()),
    (source) => rx.onErrorResumeNext(fails, source),
  ],
  onErrorResumeNextWith: rx.onErrorResumeNextWith(late()),
  pairwise: op.pairwise(),
  pipe: pipe(),
  pluck: pipe(
    op.map((record) => ({ record })),
    op.pluck('record'),
  ),
  race: [op.race(NEVER), (source) => rx.race(NEVER, source)],
  raceWith: op.raceWith(NEVER),
  repeat: pipe(counted(rx.EMPTY), op.repeat({ count: 2, delay: 5 })),
  repeatWhen: pipe(counted(rx.EMPTY), op.repeatWhen(pipe(op.take(1), op.delay(5)))),
  retry: pipe(counted(fails), op.retry({ count: 1, delay: 5 })),
  retryWhen: pipe(counted(fails), op.retryWhen(op.delay(5))),
  scan: pipe(
    op.scan(({ sum }, record) => ({ sum: sum + 1, record }), { sum: 0 }),
    op.concatMap(slowly()),
  ),
  skip: op.skip(10),
  skipLast: op.skipLast(3),
  skipWhile: op.skipWhile(({ id }) => id < 10),
  startWith: op.startWith('first'),
  subscribeOn: op.subscribeOn(async, 5),
  tap: op.tap({ complete: rx.noop }),
  throwIfEmpty: op.throwIfEmpty(),
  timeout: [op.timeout(5000), (source) => NEVER.pipe(op.timeout({ first: 5, with: () => source }))],
  timeoutWith: op.timeoutWith(5000, NEVER),
  using: (source) =>
    rx.using(
      () => new rx.Subscription(),
      () => source,
    ),
  windowCount: [pipe(op.windowCount(7), toArrays), pipe(op.windowCount(30, 25), toArrays)],
  withLatestFrom: op.withLatestFrom(of('other')),
  zip: [op.zip(ticks(3)), (source) => rx.zip(source, ticks(3))],
  zipAll: (source) => of(source, ticks(3)).pipe(op.zipAll()),
  zipWith: op.zipWith(ticks(3)),
};

/** What they emit depends on the timing, but every record is written and then acknowledged. */
export const lossless = {
  buffer: op.buffer(ticks()),
  bufferTime: [op.bufferTime(7), op.bufferTime(7, null, 4), op.bufferTime(12, 5)],
  bufferWhen: op.bufferWhen(() => timer(7)),
  combineAll: (source) => of(of('other'), source).pipe(op.combineAll()),
  combineLatest: [
    op.combineLatest(of('other')),
    (source) =>
      rx.combineLatest([source, of('other'), ticks(50).pipe(op.startWith(0), op.take(4))]),
  ],
  combineLatestAll: ofSource(op.combineLatestAll()),
  combineLatestWith: op.combineLatestWith(of('other')),
  connect: op.connect(twice),
  connectable: (source) => {
    const shared = rx.connectable(source);
    return rx.merge(
      twice(shared),
      rx.defer(() => (shared.connect(), rx.EMPTY)),
    );
  },
  expand: [1, 3].map((most) =>
    op.expand((one) => ('id' in one ? slowly()([one]) : rx.EMPTY), most),
  ),
  groupBy: [
    pipe(
      op.groupBy(({ id }) => id % 3),
      op.mergeMap(op.concatMap(slowly())),
    ),
    pipe(
      op.groupBy(({ id }) => id % 3, { duration: () => timer(9) }),
      toArrays,
    ),
  ],
  merge: [op.merge(late()), (source) => rx.merge(source, late())],
  mergeWith: op.mergeWith(late()),
  multicast: op.multicast(() => new rx.Subject(), twice),
  partition: [
    (source) => rx.merge(...rx.partition(source.pipe(op.share()), isOdd).map(op.delay(3))),
    (source) => rx.merge(...op.partition(isOdd)(source.pipe(op.share()))),
  ],
  publish: [op.publish(twice), pipe(op.publish(), op.refCount(), twice)],
  publishBehavior: pipe(op.publishBehavior('first'), op.refCount(), twice),
  publishReplay: pipe(op.publishReplay(1), op.refCount(), twice),
  refCount: pipe(
    op.multicast(() => new rx.Subject()),
    op.refCount(),
    op.bufferCount(3),
  ),
  share: pipe(op.share(), twice),
  shareReplay: pipe(op.shareReplay(1), twice),
  timeInterval: op.timeInterval(),
  timestamp: op.timestamp(),
  window: pipe(op.window(ticks()), toArrays),
  windowTime: [
    pipe(op.windowTime(7), toArrays),
    pipe(op.windowTime(7, null, 4), op.concatMap(identity)),
  ],
  windowToggle: pipe(
    op.windowToggle(timer(0, 5), () => timer(12)),
    toArrays,
  ),
  windowWhen: pipe(
    op.windowWhen(() => timer(7)),
    toArrays,
  ),
};

/** They drop records by the timing. Every record is acknowledged, but none that is yet to be written. */
export const dropping = {
  audit: op.audit(() => timer(3)),
  auditTime: op.auditTime(3),
  debounce: op.debounce(({ id }) => timer(id % 10 === 9 ? 0 : 5)),
  debounceTime: op.debounceTime(1),
  exhaust: pipe(nested, op.exhaust()),
  exhaustAll: pipe(nested, op.exhaustAll()),
  exhaustMap: op.exhaustMap(slowly()),
  forkJoin: (source) => rx.forkJoin([source, late(500)]),
  ignoreElements: pipe(op.ignoreElements(), op.endWith('last')),
  sample: op.sample(ticks(3)),
  sampleTime: op.sampleTime(3),
  skipUntil: op.skipUntil(timer(5)),
  switchAll: pipe(nested, op.switchAll()),
  switchMap: op.switchMap(slowly()),
  switchMapTo: op.switchMapTo(late(1)),
  switchScan: op.switchScan((_, record) => slowly()(record), 0),
  throttle: op.throttle(() => timer(3), { leading: false, trailing: true }),
  throttleTime: [op.throttleTime(3), op.throttleTime(3, async, { leading: true, trailing: true })],
};

/** They end early. Beside each are the records that are acknowledged. */
export const ending = {
  elementAt: [op.elementAt(5), 6],
  find: [op.find(({ id }) => id === 5), 6],
  findIndex: [op.findIndex(({ id }) => id === 5), 6],
  first: [op.first(({ id }) => id === 5), 6],
  isEmpty: [op.isEmpty(), 1],
  take: [op.take(25), 25],
  takeUntil: [pipe(op.bufferCount(7), op.takeUntil(timer(2.5).pipe(op.delay(0)))), undefined],
  takeWhile: [op.takeWhile(({ id }) => id < 25), 25],
};

/** They are refused before any record is read, but work on each window of an input. */
export const wholeInput = {
  count: op.count(),
  every: op.every(() => true),
  last: op.last(),
  max: op.max((a, b) => a.id - b.id),
  min: op.min((a, b) => a.id - b.id),
  reduce: op.reduce((all, record) => [...all, record], []),
  single: op.single(({ id }) => id % 4 === 3),
  takeLast: op.takeLast(2),
  toArray: op.toArray(),
};

export const refused = {
  bufferToggle: op.bufferToggle(ticks(), () => timer(5)),
  publishLast: pipe(op.publishLast(), op.refCount()),
  sequenceEqual: op.sequenceEqual(of(1)),
};

/** No record passes through these: they are sources, subscribers, schedulers, errors or settings. */
export const others = `
  animationFrame animationFrames animationFrameScheduler ArgumentOutOfRangeError asap asapScheduler
  async asyncScheduler AsyncSubject BehaviorSubject bindCallback bindNodeCallback config
  ConnectableObservable EMPTY empty EmptyError firstValueFrom from fromEvent fromEventPattern generate
  identity interval isObservable lastValueFrom NEVER never noop NotFoundError Notification
  NotificationKind ObjectUnsubscribedError Observable observable of pairs queue queueScheduler range
  ReplaySubject scheduled Scheduler SequenceError Subject Subscriber Subscription throwError
  TimeoutError timer UnsubscriptionError VirtualAction VirtualTimeScheduler`
  .trim()
  .split(/\s+/);
