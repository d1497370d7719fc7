// One batch is under way at a time. So after a kill, only that batch's letters are in doubt, and
// the store's position tells whether they count.
import type { Observable } from 'rxjs';
import type { JobRecord } from '../../../config/records/record.js';
import { layoutOf } from '../../../io/connector/dead-letter.js';
import { connectorSource } from '../../../io/connector/source.js';
import { Bookmark, RowsChanged } from '../../../io/files/bookmark.js';
import type { KeptLetter } from '../../../io/folders/letters.js';
import { FileError } from '../../../io/locations/file-error.js';
import { asRecord } from '../blocks/shared/as-record.js';
import type { JobPlan } from '../run/plan.js';
import type { Keep } from '../run/rejections.js';
import type { Claim } from './claim.js';
import { lettersIn } from './letters.js';

interface Batch {
  readonly records: JobRecord[];
  readonly position: string;
  readonly endsBatch: () => boolean;
  readonly ack: () => void;
}

export interface Feeding {
  readonly keep: Keep;
  /** Letters are committed. */
  readonly onSent: (count: number) => void;
  /** All of the stage's are. */
  readonly onEnd: () => void;
}

/** The records of a stage's letters. */
export function feedOf(
  job: JobPlan,
  claim: Claim,
  stage: string,
  feeding: Feeding,
): Observable<JobRecord[]> {
  const { label, plan } = job.input;

  async function recordsOf(letter: KeptLetter): Promise<JobRecord[]> {
    const { value, layout } = letter;
    try {
      return stage === label && plan.recordsIn ? await plan.recordsIn(letter) : [asRecord(value)];
    } catch (error) {
      if (layout) layoutOf.set(value as object, layout);
      await feeding.keep({ value, error, stage, attempts: 1 });
      return [];
    }
  }

  return connectorSource<Batch>('replay', { name: label }, ({ position, wanted }) => ({
    async *read(signal) {
      let before = (await position()) ?? '1:0:0';
      await claim.goBackTo(stage, before);
      const bookmark = new Bookmark(claim.taken.name, before);
      try {
        for await (const lines of lettersIn(claim.taken)) {
          const own = lines.filter(({ letter }) => letter.stage === stage);
          while (own.length > 0) {
            const part = own.splice(0, wanted());
            const { records: texts, positionAt } = bookmark.place(part.map(({ text }) => text));
            if (texts.length === 0) continue;
            await claim.begin(stage, before);
            const records = [];
            for (const { letter } of part.slice(-texts.length))
              records.push(await recordsOf(letter));
            let settle = (): void => undefined;
            const settled = new Promise<void>((resolve) => (settle = resolve));
            const ack = (): void => {
              feeding.onSent(texts.length);
              settle();
            };
            signal.throwIfAborted();
            signal.addEventListener('abort', settle);
            before = positionAt(texts.length);
            yield { records: records.flat(), position: before, endsBatch: () => true, ack };
            await settled;
            signal.removeEventListener('abort', settle);
            signal.throwIfAborted();
          }
        }
        bookmark.end();
      } catch (error) {
        if (!(error instanceof RowsChanged)) throw error;
        const problem =
          'an unfinished replay has sent some of its letters, and they have changed since. Put them back.';
        throw new FileError(claim.taken.name, undefined, problem);
      }
      feeding.onEnd();
    },
    ack: (batch) => {
      batch.ack();
    },
    isAwaited: true,
    isStarved: () => true,
    tracking: {
      scope: `replay:${stage}`,
      positionOf: (batch, count) => (count === undefined ? batch.position : undefined),
    },
  }));
}
