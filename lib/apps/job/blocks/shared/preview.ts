import type { Observable } from 'rxjs';
import { pull } from '../../../../../sources/pull.js';
import type { JobRecord } from '../../../../config/records/record.js';
import type { DeadLetter } from '../../../../kernel/flow/on-error.js';

/** The options that the block gives its source in a run. */
interface Reading<Message> {
  readonly name: string;
  readonly decode: (message: Message) => JobRecord;
  readonly onError: (letter: DeadLetter<Message>) => Promise<void>;
}

/** Stands in for a broker's source: one batch, of messages that are only looked at. */
export function previewOf<Message>(
  peek: () => AsyncIterable<Message>,
  { name, decode, onError }: Reading<Message>,
): Observable<JobRecord[]> {
  async function* read() {
    const records: JobRecord[] = [];
    for await (const value of peek()) {
      try {
        records.push(decode(value));
      } catch (error) {
        await onError({ value, error, stage: name, attempts: 1 });
      }
    }
    if (records.length > 0) yield records;
  }
  return pull(read, { name });
}
