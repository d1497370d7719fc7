import { describe } from '../../lib/base/options.js';
import { warn } from '../../lib/base/warn.js';
import { decoder, type Decoding } from '../../lib/io/connector/decode.js';
import type { SourceContext } from '../../lib/io/connector/source.js';
import { EntryError } from '../../lib/systems/redis/errors.js';
import type { Page, StreamEntry } from './entry.js';

const placeOf = ({ id, stream }: StreamEntry): string => `entry ${id} of ${describe(stream)}`;

/** Gives what makes the records of a page. Its other entries have met `onError` by then. */
export function pageDecoder(
  context: SourceContext,
  options: Decoding<StreamEntry>,
): (page: Page) => Promise<readonly unknown[]> {
  const { name, reject } = context;
  const { onError } = options;
  const decode = decoder(context, options, placeOf);

  async function soundEntries({ entries, flaws }: Page): Promise<StreamEntry[]> {
    const unrecorded: EntryError[] = [];
    for (const entry of entries) {
      const flaw = flaws.get(entry);
      if (!flaw) continue;
      const error = new EntryError(flaw.code, `${name}: ${placeOf(entry)} ${flaw.problem}.`);
      // Failing the run would not bring a trimmed entry back, and would fail every later run too.
      const onlyWarns = flaw.code === 'TRIMMED' && typeof onError !== 'function';
      if (onlyWarns) unrecorded.push(error);
      await reject(entry, error, onlyWarns ? 'skip' : onError);
    }
    const [first] = unrecorded;
    if (first) warn(`${first.message} This read found ${unrecorded.length} in all.`);
    return entries.filter((entry) => !flaws.has(entry));
  }

  return async (page) => decode(page.flaws.size > 0 ? await soundEntries(page) : page.entries);
}
