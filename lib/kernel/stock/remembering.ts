// Operators whose output depends on earlier values, which no store keeps for them.
import { SluiceError } from '../../base/errors.js';
import { current } from '../runs/link.js';
import { Stake } from '../runs/receipt.js';
import { Filtering } from './passing.js';
import type { Port } from './port.js';

/**
 * Says whether it has failed the run. A store resumes a file or a query in the middle without being
 * asked to, and the operator would then answer for only the rest.
 */
export function refuseIfResumable(port: Port, name = port.name): boolean {
  const { receipt, sender } = current;
  if (receipt?.stake !== Stake.commit || port.mayLetGo) return false;
  const error = new SluiceError(
    `${name} remembers earlier records only in memory. After a crash the run's store resumes the ` +
      'source in the middle, so the results would be wrong. Use shard with state, aggregate or ' +
      'dedupe in its place, or move it after the last sink.',
  );
  receipt.spoil();
  (port.home ?? sender)?.member.run.fail(error);
  return true;
}

/** `distinct` and its like. */
export class Remembering extends Filtering {
  override take(value: unknown): void {
    if (!refuseIfResumable(this)) super.take(value);
  }
}
