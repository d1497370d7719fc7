import type { Receipt } from '../runs/receipt.js';

/** A value that a stage holds, with the stage's claim on its receipt. */
export interface Held<T = unknown> {
  readonly value: T;
  readonly receipt: Receipt | undefined;
}

/** A value in a stage's queue. */
export class Item<T> implements Held<T> {
  /** Set by stages that keep order for each key. */
  key: unknown = undefined;

  constructor(
    readonly value: T,
    readonly receipt: Receipt | undefined,
    /** How much of the inlet's capacity it takes. */
    readonly weight: number,
  ) {}
}
