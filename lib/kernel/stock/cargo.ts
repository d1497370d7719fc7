import type { Pool } from './brake.js';

/** What is known of the values that can reach a subscriber. It only ever grows. */
export interface Cargo {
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
  /** The operators with branches that they have passed, and the windows that they are in. */
  readonly forks: readonly object[];
  readonly windows: readonly Window[];
}

/** The windows or groups of one operator. */
export interface Window {
  /** One that closes by a count needs more records to close, and any other does not. */
  readonly closes: 'by count' | 'otherwise' | 'never';
  readonly pool: Pool;
}

export const NO_CARGO: Cargo = {
  hasReceipts: false,
  isUnstored: false,
  isStored: false,
  isScanned: false,
  isBranch: false,
  forks: [],
  windows: [],
};

const FLAGS = ['hasReceipts', 'isUnstored', 'isStored', 'isScanned', 'isBranch'] as const;

const union = <T>(known: readonly T[], more: readonly T[]): readonly T[] =>
  more.every((one) => known.includes(one)) ? known : [...new Set([...known, ...more])];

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
