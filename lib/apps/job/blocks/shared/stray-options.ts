import type { BlockContext } from '../../model/context.js';

/** For `std.write`, in which DataYoga lets unknown options pass. */
export function warnOfStrayOptions(options: object, known: object, context: BlockContext): void {
  for (const name of Object.keys(options)) {
    if (Object.hasOwn(known, name)) continue;
    context.log.warn(`${context.label} has no option '${name}', and ignores it.`);
  }
}
