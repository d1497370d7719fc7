import type { Gate } from '../../kernel/lanes/gate.js';
import type { RateGate } from '../rate/gate.js';
import type { Round } from './loader.js';

/** Charges a rate limit for the keys that a batch lacks, and not at all if it lacks none. */
export const loadGate = <T, K, V>(
  gate: RateGate<K[], ReadonlyMap<K, V>>,
  lacking: (records: readonly T[]) => K[],
): Gate<T[], Round<T, V>> => ({
  pass(records, retry, outage) {
    const keys = lacking(records);
    if (keys.length === 0) gate.withdraw(retry);
    const pass = keys.length === 0 ? {} : gate.pass(keys, retry, outage);
    return pass && { settle: ({ loaded }) => pass.settle?.(loaded as ReadonlyMap<K, V>) };
  },
  isOutage: gate.isOutage.bind(gate),
  withdraw: gate.withdraw.bind(gate),
  giveBack: gate.giveBack.bind(gate),
  knobs: gate.knobs.bind(gate),
  splitter: () => undefined,
});
