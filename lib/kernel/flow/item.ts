import type { Fifo } from '../../base/fifo.js';
import type { Receipt } from '../runs/receipt.js';

/** A value that a stage holds, with the stage's claim on its receipt. */
export interface Held<T = unknown> {
  readonly value: T;
  readonly receipt: Receipt | undefined;
}

/** What a keyed stage holds of one key. */
export interface KeyTurns<T> {
  /** It has an item that is ready or started. */
  isBusy: boolean;
  /** The items after that one. */
  behind: Fifo<Item<T>> | undefined;
}

/** A value in a stage's queue. */
export class Item<T> implements Held<T> {
  /** Set by stages that keep order for each key. */
  key: unknown = undefined;
  turns: KeyTurns<T> | undefined = undefined;

  constructor(
    readonly value: T,
    readonly receipt: Receipt | undefined,
    /** How much of the inlet's capacity it takes. */
    readonly weight: number,
  ) {}
}
