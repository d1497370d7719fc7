import type { Pool } from './brake.js';
import type { AnySubscriber } from './rxjs-internals.js';

/** What a cargo needs to know of a port that its values have passed. */
export interface Passed {
  readonly subscriber: AnySubscriber;
  readonly output: Passed | undefined;
  readonly name: string;
  readonly cargo: Cargo;
}

/** What is known of the values that can reach a subscriber. A flag is never lowered. */
export interface Cargo {
  /** Some come from a source or stage, and not by way of a Subject. */
  readonly hasSenders: boolean;
  /** A source waits to acknowledge some of them. */
  readonly hasReceipts: boolean;
  /** Some of those do not come straight from a sink. */
  readonly isUnstored: boolean;
  /** Some values come straight from a sink. */
  readonly isStored: boolean;
  /** Some have passed a `scan`, so earlier records may live on in them. */
  readonly isScanned: boolean;
  /** Since the last stage, they have passed an operator that has branches. */
  readonly isBranch: boolean;
  /** The first operator with branches on each of their ways here. */
  readonly forks: readonly Passed[];
  /** The windows that they are in, outermost first. */
  readonly windows: readonly Window[];
}

/** The windows or groups of one operator. */
export interface Window extends Passed {
  /** One that closes by a count needs more records to close, and any other does not. */
  readonly closes: 'by count' | 'otherwise' | 'never';
  readonly pool: Pool;
}

export const NO_CARGO: Cargo = {
  hasSenders: false,
  hasReceipts: false,
  isUnstored: false,
  isStored: false,
  isScanned: false,
  isBranch: false,
  forks: [],
  windows: [],
};

const FLAGS = [
  'hasSenders',
  'hasReceipts',
  'isUnstored',
  'isStored',
  'isScanned',
  'isBranch',
] as const;

/** Operators that have ended make way, or each `repeat` and inner Observable would add its own. */
function union<P extends Passed>(known: readonly P[], more: readonly P[]): readonly P[] {
  const added = more.filter((port) => !known.includes(port));
  if (added.length === 0) return known;
  return [...known.filter((port) => !port.subscriber.closed), ...added];
}

/** Both together. It gives `known` itself if `more` adds nothing. */
export function joined(known: Cargo, more: Cargo): Cargo {
  const [forks, windows] = [union(known.forks, more.forks), union(known.windows, more.windows)];
  const raised = FLAGS.filter((flag) => more[flag] && !known[flag]);
  if (raised.length === 0 && forks === known.forks && windows === known.windows) return known;
  const cargo = { ...known, forks, windows };
  for (const flag of raised) cargo[flag] = true;
  return cargo;
}

/** What a stage does with receipts: hands them on, hands them on once stored, or releases them. */
export type StageEffect = 'passes' | 'stores' | 'ends';

export function afterStage(cargo: Cargo, effect: StageEffect): Cargo {
  const hasReceipts = cargo.hasReceipts && effect !== 'ends';
  return {
    ...cargo,
    hasReceipts,
    isUnstored: hasReceipts && effect === 'passes',
    isStored: effect === 'stores',
    isScanned: cargo.isScanned && effect === 'passes',
    isBranch: false,
  };
}
