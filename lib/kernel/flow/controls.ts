import { OptionError } from '../../base/errors.js';
import {
  callable,
  checkArgument,
  checkOptions,
  describe,
  text,
  whole,
  type Rules,
} from '../../base/options.js';
import { ordersAtStake } from '../meters/order.js';
import type { StatsRow } from '../meters/stats-row.js';
import type { Tuning } from '../meters/stats.js';
import type { Waiting, WaitingItems, Watched } from '../meters/watched.js';
import { isolated } from '../runs/link.js';
import { isPromiseLike } from './reader.js';
import type { Watch } from '../runs/watch.js';

/** The items that wait in a stage. Those that have a slot already are not among them. */
export interface StageQueue<T> {
  readonly items: () => T[];
  /** Drops the items that match, and gives their number. They are counted and acknowledged. */
  readonly drop: (matches: (item: T) => unknown) => number;
  /** Sorts the items that wait now. A stage that promises an order refuses. */
  readonly reorder: (compare: (a: T, b: T) => number) => void;
}

const tuningRules: Rules<Tuning> = {
  concurrency: whole(1, 100_000),
  size: whole(1),
  limit: whole(1, Number.MAX_SAFE_INTEGER),
  capacity: whole(1),
};

function rowNamed(owner: string, watch: Watch, stageName: string): StatsRow {
  checkArgument(owner, 'stage', stageName, text);
  const listed = watch.root.list();
  const found = listed.find(({ name }) => name === stageName);
  if (found) return found.row;
  const known = listed.map(({ name }) => name).join(', ');
  throw new OptionError(`${owner}: there is no stage ${describe(stageName)}. There are: ${known}.`);
}

const entriesOf = (settings: Tuning) =>
  Object.entries(settings).filter(([, value]) => value !== undefined) as [keyof Tuning, number][];

/** Changes all of `settings` or, if one is refused, none. */
export function tune(watch: Watch, stageName: string, settings: Tuning): void {
  const row = rowNamed('tune', watch, stageName);
  checkOptions('tune', settings, tuningRules);
  const { knobs } = row;
  const isPromised = ordersAtStake(watch.root.list()).get(stageName) === 'promised';
  for (const [name, value] of entriesOf(settings)) {
    const knob = knobs[name];
    if (!knob) {
      const others = Object.keys(knobs).join(' and ') || 'nothing';
      throw new OptionError(
        `tune: the ${name} of ${stageName} cannot be tuned. It takes ${others}.`,
      );
    }
    if (knob.most && value > knob.most.value) {
      const { value: most, because } = knob.most;
      throw new OptionError(
        `tune: ${stageName} takes a ${name} of ${most} at most, since ${because}.`,
      );
    }
    if (name === 'concurrency' && value > 1 && isPromised) {
      throw new OptionError(
        `tune: more slots in ${stageName} would break the order that an earlier stage keeps. ` +
          'Restart it with a key, or as a shard, and with that concurrency.',
      );
    }
  }
  watch.sampler.beginAnew();
  row.tuned = { ...row.tuned, ...Object.fromEntries(entriesOf(settings)) };
  isolated(() => {
    for (const member of [...row.live]) applyTuning(member, settings);
  });
  watch.sampler.wake();
}

export function applyTuning({ hooks }: Watched, settings: Tuning): void {
  for (const [name, value] of entriesOf(settings)) hooks.knobs?.()[name]?.set(value);
}

/** A promise is truthy, so an async test would drop every item. */
function atOnce<T>(method: string, answer: T): T {
  if (!isPromiseLike(answer)) return answer;
  Promise.resolve(answer).catch(() => undefined);
  throw new OptionError(`queue: ${method} takes a function that answers at once, not a promise.`);
}

export function queueOf<T>(watch: Watch, stageName: string): StageQueue<T> {
  const row = rowNamed('queue', watch, stageName);
  const lines = (): WaitingItems[] =>
    [...row.live].map(({ kind, hooks }) => {
      const waiting = hooks.waiting?.();
      if (waiting) return waiting;
      const side = kind === 'source' ? 'after' : 'before';
      throw new OptionError(
        `queue: the items in ${stageName} cannot be reached. Put a queue() ${side} it.`,
      );
    });
  const valueOf = ({ value }: Waiting): T => value as T;
  lines();

  return {
    items: () => lines().flatMap(({ items }) => items.map(valueOf)),

    drop(matches) {
      checkArgument('queue', 'drop', matches, callable);
      const doomed = lines().map(({ items, drop }) => ({
        drop,
        items: new Set(items.filter((item) => atOnce('drop', matches(valueOf(item))))),
      }));
      isolated(() => {
        for (const { drop, items } of doomed) drop(items);
      });
      return doomed.reduce((count, { items }) => count + items.size, 0);
    },

    reorder(compare) {
      checkArgument('queue', 'reorder', compare, callable);
      for (const { sort } of lines()) {
        if (!sort) throw new OptionError(`queue: ${stageName} promises an order, so it keeps it.`);
        sort((a, b) => atOnce('reorder', compare(valueOf(a), valueOf(b))));
      }
    },
  };
}
