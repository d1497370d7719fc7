// Keeps the view fresh: with one load at a time, and none in a hidden tab.
import type { VNode } from 'preact';
import { after, steadyTime, type Timer } from '../../../base/clock.js';
import type { Place } from './place.js';

const REST_MS = 1000;
/** A slow server gets this many times as long to itself as it took to answer. */
const REST_FACTOR = 3;
const LONGEST_REST_MS = 10_000;

/** Asks the server, and gives what to show. An answer for a place that the user has left is dropped. */
export type View = (place: Place) => Promise<VNode>;

let load: (() => Promise<void>) | undefined;
let timer: Timer | undefined;
let isBusy = false;
let isOwed = false;

/** From now on, repeats `next`, which must not reject. */
export function keepLoading(next: typeof load): void {
  load = next;
  refresh();
}

/** Loads at once, or as soon as the present load is over. */
export function refresh(): void {
  timer?.unsubscribe();
  isOwed = isBusy;
  if (isBusy || document.hidden || !load) return;
  const began = steadyTime();
  isBusy = true;
  void load().then(() => {
    isBusy = false;
    const rest = Math.min(REST_FACTOR * (steadyTime() - began), LONGEST_REST_MS);
    timer = after(isOwed ? 0 : Math.max(rest, REST_MS), refresh);
  });
}

/** Like `Promise.all`, but even after a failure no request is left to overlap the next load. */
export const allOf = async <Parts extends unknown[]>(
  ...loading: { [At in keyof Parts]: Promise<Parts[At]> }
): Promise<Parts> => Promise.allSettled(loading).then(() => Promise.all(loading) as Promise<Parts>);
