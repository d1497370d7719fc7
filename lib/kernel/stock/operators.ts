// The rule of each stock operator. One that is built on another, as `skip` is on `filter`, has its rule.
/* eslint-disable @typescript-eslint/no-deprecated -- Users still have these in their pipelines. */
import {
  audit,
  buffer,
  bufferCount,
  bufferTime,
  bufferToggle,
  bufferWhen,
  catchError,
  combineLatest,
  combineLatestWith,
  concatWith,
  connect,
  connectable,
  debounce,
  debounceTime,
  defaultIfEmpty,
  defer,
  dematerialize,
  distinct,
  distinctUntilChanged,
  every,
  exhaustMap,
  expand,
  filter,
  finalize,
  find,
  forkJoin,
  groupBy,
  ignoreElements,
  isEmpty,
  map,
  materialize,
  merge,
  mergeMap,
  mergeScan,
  mergeWith,
  NEVER,
  Observable,
  observeOn,
  of,
  onErrorResumeNext,
  pairwise,
  publish,
  race,
  raceWith,
  refCount,
  repeat,
  repeatWhen,
  retry,
  retryWhen,
  sample,
  scan,
  sequenceEqual,
  share,
  single,
  skipLast,
  skipUntil,
  skipWhile,
  startWith,
  Subscription,
  switchMap,
  switchScan,
  take,
  takeLast,
  takeUntil,
  takeWhile,
  tap,
  throttle,
  throwIfEmpty,
  timeInterval,
  timeout,
  toArray,
  window,
  windowCount,
  windowTime,
  windowToggle,
  windowWhen,
  withLatestFrom,
  zip,
  zipWith,
  type SchedulerLike,
} from 'rxjs';
import {
  BufferCount,
  BufferTime,
  Folding,
  Gathering,
  Pairwise,
  ToArray,
  Whole,
} from './buffers.js';
import { Expand, Flattening, MergeScan, Switching, SwitchScan } from './flattening.js';
import { GroupBy, Publish, Share, TimedWindows, WindowCount, WithLatestFrom } from './forks.js';
import { Combining, Latest, Throttle } from './latest.js';
import { Filtering, refusing, Signal } from './passing.js';
import { Port } from './port.js';
import { ObserveOn, SkipLast, Zip } from './queues.js';
import { TOGGLED_BUFFERS, WHOLE_SEQUENCE } from './refusals.js';
import { Mapping, Remembering, Selecting } from './remembering.js';
import type { AnySubscriber } from './rxjs-internals.js';

export type Rule = Pick<typeof Port, 'fits' | 'canJoinLate'> &
  (new (subscriber: AnySubscriber, output: Port, name: string) => Port);

/** Subscribes to `source` in the way that is to be learnt. No value ever comes. */
export type Sample = (source: Observable<never>) => Observable<unknown>;

export type Row = readonly [name: string, rule: Rule, sample: Sample];

/** An inner subscription whose outer value was not seen, and so had no receipt. */
export class UnseenInner extends Port {}

const never = (): Observable<never> => NEVER;
const yes = (): boolean => true;
const still: SchedulerLike = { now: () => 0, schedule: () => new Subscription() };

/** The commonest come first, and where two operators share code, the plain one. */
export const stockOperators = (): Row[] => [
  ['map', Mapping, map(yes)],
  ['filter (or skip, first or elementAt)', Selecting, filter(yes)],
  ['tap', Port, tap(yes)],
  ['take', Port, take(1)],
  ['takeWhile', Port, takeWhile(yes)],
  ['catchError', Port, catchError(never)],
  ['retry', Port, retry()],
  ['retryWhen', Port, retryWhen(never)],
  ['repeat', Port, repeat()],
  ['repeatWhen', Port, repeatWhen(never)],
  ['onErrorResumeNext', Port, (source) => onErrorResumeNext(source)],
  ['race', Port, (source) => race(source, NEVER)],
  ['timeout', Port, timeout({ each: 1, scheduler: still })],
  ['timeInterval', Port, timeInterval()],
  ['materialize', Port, materialize()],
  ['dematerialize', Port, dematerialize()],
  ['defaultIfEmpty', Port, defaultIfEmpty(0)],
  ['throwIfEmpty', Port, throwIfEmpty()],
  ['isEmpty', Port, isEmpty()],
  ['refCount', Port, refCount()],

  ['distinct', Remembering, distinct()],
  ['distinctUntilChanged (or distinctUntilKeyChanged)', Remembering, distinctUntilChanged()],
  ['skipWhile', Remembering, skipWhile(yes)],
  ['skipUntil', Filtering, skipUntil(NEVER)],
  ['find (or findIndex)', Selecting, find(yes)],
  ['ignoreElements', Filtering, ignoreElements()],

  ['mergeMap (or concatMap or delay)', Flattening, mergeMap(never)],
  ['mergeScan', MergeScan, mergeScan(never, 0)],
  ['expand', Expand, expand(never)],
  ['switchMap', Switching, switchMap(never)],
  ['switchScan', SwitchScan, switchScan(never, 0)],
  ['exhaustMap', Switching, exhaustMap(never)],
  ['merge', UnseenInner, (source) => merge(source, NEVER)],
  ['switchAll', UnseenInner, (source) => of(0).pipe(switchMap(() => source))],

  ['buffer', Gathering, buffer(NEVER)],
  ['bufferWhen', Gathering, bufferWhen(never)],
  ['bufferCount', BufferCount, bufferCount(2)],
  ['bufferTime', BufferTime, bufferTime(1, still)],
  ['bufferToggle', refusing(TOGGLED_BUFFERS), bufferToggle(NEVER, never)],
  ['pairwise', Pairwise, pairwise()],

  ['zip', Zip, (source) => zip(source, NEVER)],
  ['observeOn', ObserveOn, observeOn(still)],
  ['skipLast', SkipLast, skipLast(1)],

  ['debounce', Latest, debounce(never)],
  ['debounceTime', Latest, debounceTime(1)],
  ['audit (or auditTime)', Latest, audit(never)],
  ['sample (or sampleTime)', Latest, sample(NEVER)],
  ['throttle (or throttleTime)', Throttle, throttle(never)],
  ['combineLatest', Combining, (source) => combineLatest([source, NEVER])],
  ['forkJoin', Combining, (source) => forkJoin([source])],
  ['withLatestFrom', Combining, (source) => NEVER.pipe(withLatestFrom(source))],
  ['withLatestFrom', WithLatestFrom, withLatestFrom(NEVER)],

  ['reduce (or count, max or min)', Folding, scan(yes)],
  ['toArray (or combineLatestAll, combineAll or zipAll)', ToArray, toArray()],
  ['takeLast (or last)', Whole, takeLast(1)],
  ['every', Whole, every(yes)],
  ['single', Whole, single()],
  ['sequenceEqual', refusing(WHOLE_SEQUENCE), sequenceEqual(NEVER)],

  ['groupBy', GroupBy, groupBy(yes)],
  ['window', TimedWindows, window(NEVER)],
  ['windowCount', WindowCount, windowCount(1)],
  ['windowTime', TimedWindows, windowTime(1, still)],
  ['windowToggle', TimedWindows, windowToggle(NEVER, never)],
  ['windowWhen', TimedWindows, windowWhen(never)],

  ['share (or shareReplay)', Share, share()],
  ['connect', Share, connect(never)],
  [
    'publish (or multicast or publishLast)',
    Publish,
    (source) => source.pipe(publish(), refCount()),
  ],
  ['connectable', Share, (source) => new Observable(() => connectable(source).connect())],

  ['takeUntil', Signal, (source) => NEVER.pipe(takeUntil(source))],
  ['skipUntil', Signal, (source) => NEVER.pipe(skipUntil(source))],
  ['distinct', Signal, (source) => NEVER.pipe(distinct(yes, source))],
  ['sample (or sampleTime)', Signal, (source) => NEVER.pipe(sample(source))],
  ['buffer', Signal, (source) => NEVER.pipe(buffer(source))],
  ['bufferWhen', Signal, (source) => NEVER.pipe(bufferWhen(() => source))],
  ['window', Signal, (source) => NEVER.pipe(window(source))],
  ['windowWhen', Signal, (source) => NEVER.pipe(windowWhen(() => source))],
];

/** These hand their own subscriber upstream, and so need no rule. */
export const transparentOperators = (): Sample[] => [
  (source) => defer(() => source),
  finalize(yes),
  takeUntil(NEVER),
];

/** These only call a joining function. */
export const joiningOperators = (): Sample[] => [
  startWith(),
  concatWith(),
  mergeWith(NEVER),
  raceWith(NEVER),
  zipWith(NEVER),
  combineLatestWith(NEVER),
];
