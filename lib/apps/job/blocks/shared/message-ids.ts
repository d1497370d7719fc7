import { identity, map, type MonoTypeOperatorFunction } from 'rxjs';
import { MESSAGE_ID, ORIGIN, type Traced } from '../../../../config/records/internal.js';
import type { JobRecord } from '../../../../config/records/record.js';
import type { BlockContext } from '../../model/context.js';

/** Gives ids that count from `'0'`. */
export function rowCounter(): () => string {
  let row = 0;
  return () => String(row++);
}

/** Sets the id of a record that a source has just made, if the job has a use for it. */
export function withMessageId(record: JobRecord, id: unknown, { job }: BlockContext): JobRecord {
  if (job.usesMessageIds) record[MESSAGE_ID] = id;
  return record;
}

let deliveries = 0;

/** The same for a broker's record. No other message has its `place`, and a redelivery has. */
export function withOrigin(
  record: Traced,
  id: unknown,
  place: string,
  context: BlockContext,
): JobRecord {
  if (context.job.usesOrigins) record[ORIGIN] = { place, delivery: ++deliveries };
  return withMessageId(record, id, context);
}

/** Sets the ids of a source's batches. */
export function messageIds(
  context: BlockContext,
  nextId: () => unknown,
): MonoTypeOperatorFunction<JobRecord[]> {
  if (!context.job.usesMessageIds) return identity;
  return map((records) => records.map((record) => withMessageId(record, nextId(), context)));
}

/** The record itself if it has no id, and else a copy. */
export function withoutMessageId(record: JobRecord): JobRecord {
  if (record[MESSAGE_ID] === undefined) return record;
  // Unlike a copy of its entries, this keeps the marks of JSON values.
  // eslint-disable-next-line @typescript-eslint/no-unused-vars
  const { [MESSAGE_ID]: id, ...rest } = record;
  return rest;
}
