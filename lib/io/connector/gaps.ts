// A system may delete messages before they are read. Every source that can tell does the same about it.
import { option, optionName } from '../../base/description.js';
import { SluiceError } from '../../base/errors.js';
import { oneOf } from '../../base/options.js';
import type { SourceContext } from './source.js';

export const gapOptions = {
  ifOutOfRange: option(
    oneOf('fail', 'earliest'),
    "What to do if messages were deleted before they were read. `'earliest'` logs it and continues.",
    { default: 'fail', yaml: 'if_out_of_range' },
  ),
};

export interface GapSettings {
  readonly ifOutOfRange: 'fail' | 'earliest';
}

/** The system may have forgotten the gap by the next run, so not even a drain may pass over this. */
export class GapError extends SluiceError {}

/** Throws, or logs if the user accepts such a loss. */
export function reportGap(
  { name, log }: Pick<SourceContext, 'name' | 'log'>,
  settings: GapSettings,
  problem: string,
): void {
  if (settings.ifOutOfRange === 'fail') {
    const cure = `To go on all the same, set ${optionName(settings, 'ifOutOfRange')} to 'earliest'.`;
    throw new GapError(`${name}: ${problem} ${cure}`);
  }
  log.warn(`${name}: ${problem}`);
}
