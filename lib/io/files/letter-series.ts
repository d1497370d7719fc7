import { every, wallTime } from '../../base/clock.js';
import { senderOf, type DeadLetter } from '../../kernel/flow/on-error.js';
import { storedForm } from '../codecs/gzip.js';
import { jsonLinesEncoder } from '../codecs/json-lines/codec.js';
import { letterInFile } from '../connector/dead-letter.js';
import { cannotWrite } from '../locations/file-error.js';
import { publishWhole, within, type FileLocation } from '../locations/location.js';
import { draftAt } from './drafts.js';
import { nameInSeries } from './path-series.js';
import { GRACE_MS } from './patience.js';

/** Writes each dead letter as a file beside `target`. It waits out an outage as long as its sender would. */
export function letterSeries(target: FileLocation): (letter: DeadLetter<unknown>) => Promise<void> {
  let count = 0;
  return async (letter) => {
    const file = target.beside?.(nameInSeries(target.name, wallTime(), ++count)) as FileLocation;
    const bytes = await storedForm(
      await jsonLinesEncoder.encode([letterInFile(letter)], true),
      file,
    );
    const [sender, stop] = [senderOf(letter), new AbortController()];
    const watch = every(GRACE_MS, () => {
      if (sender?.isStopped()) stop.abort();
    });
    try {
      const draft = await draftAt(within(file, { outage: sender?.outage, signal: stop.signal }));
      await publishWhole(draft, () => draft.write(bytes));
    } catch (error) {
      throw cannotWrite(file.name, error);
    } finally {
      watch.unsubscribe();
    }
  };
}
