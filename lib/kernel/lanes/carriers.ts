import {
  groupBy,
  mergeMap,
  Observable,
  Subject,
  type OperatorFunction,
  type Subscriber,
} from 'rxjs';
import type { Held, Item } from '../flow/item.js';
import type { Lane } from './lane.js';

/**
 * The RxJS operator that carries a stage's records through its lanes. It is given a record only
 * when a lane is free, so its own unbounded buffer stays empty.
 */
export interface Carrier<T, R> {
  readonly results: Observable<Held<R>>;
  send(item: Item<T>, lane: Lane<T, R>): void;
}

type Flatten = <A, B>(project: (value: A) => Observable<B>) => OperatorFunction<A, B>;

/** `concatMap` or `mergeMap`, with one long-lived inner Observable for each lane. */
export function flattenedBy<T, R>(flatten: Flatten): Carrier<T, R> {
  const lanes = new Subject<Lane<T, R>>();
  return {
    results: lanes.pipe(flatten((lane) => lane.results)),
    send(item, lane) {
      if (!lane.isOpen) lanes.next(lane);
      lane.start(item);
    },
  };
}

interface Task<T, R> {
  readonly item: Item<T>;
  readonly lane: Lane<T, R>;
}

/** The group of one lane. It starts a task itself, since `Subject.next` would double the cost. */
class LaneGroup<T, R> extends Subject<Task<T, R>> {
  override next({ item, lane }: Task<T, R>): void {
    lane.start(item);
  }
}

/** `groupBy` on the lane. On the key, it would keep a group for every key ever seen. */
export function groupedByLane<T, R>(): Carrier<T, R> {
  const lanes: Lane<T, R>[] = [];
  let input: Subscriber<Task<T, R>> | undefined;
  const tasks = new Observable<Task<T, R>>((subscriber) => {
    input = subscriber;
  });
  return {
    results: tasks.pipe(
      groupBy((task) => task.lane.index, { connector: () => new LaneGroup<T, R>() }),
      mergeMap((group) => lanes[group.key]?.results ?? []),
    ),
    send(item, lane) {
      lanes[lane.index] ??= lane;
      input?.next({ item, lane });
    },
  };
}
