// A reader's dead letter holds a row's text, which a replay reads again.
import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { SluiceError } from '../../../../base/errors.js';
import { isObject } from '../../../../base/options.js';
import type { JobRecord } from '../../../../config/records/record.js';
import type { BadRow, CodecInput } from '../../../../io/codecs/codec.js';
import { decodeCsv } from '../../../../io/codecs/csv/decode.js';
import type { CsvSettings } from '../../../../io/codecs/csv/options.js';
import type { RowLayout } from '../../../../io/connector/dead-letter.js';
import { parseJson } from '../../../../io/json/parse-json.js';
import type { SourcePlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { asRecord } from '../shared/as-record.js';
import { withMessageId } from '../shared/message-ids.js';

export type RowReader = (row: BadRow, layout?: RowLayout) => JobRecord[] | Promise<JobRecord[]>;

const isRow = (value: unknown): value is BadRow =>
  isObject(value) && typeof value.text === 'string' && typeof value.line === 'number';

/** Whoever mends such a letter may also put the record itself in the row's place. */
export const recordsOfLetters =
  (read: RowReader, context: BlockContext): SourcePlan['recordsIn'] =>
  async ({ value, layout }) => {
    const records = isRow(value) ? await read(value, layout) : [asRecord(value)];
    return records.map((record) => withMessageId(record, randomUUID(), context));
  };

export const jsonRecordsIn: RowReader = ({ text }) => [parseJson(text.trim())].flat().map(asRecord);

export async function csvRecordsIn(
  { text }: BadRow,
  layout: RowLayout | undefined,
  settings: CsvSettings,
): Promise<JobRecord[]> {
  if (!layout) {
    throw new SluiceError(
      "this letter does not name its row's columns. Put the record itself in its value.",
    );
  }
  const input: CodecInput = {
    name: 'the letter',
    chunks: Readable.from([text]),
    declare: () => undefined,
    reject: (_row, problem) => Promise.reject(new SluiceError(problem)),
  };
  const records = [];
  for await (const some of decodeCsv(input, {
    ...settings,
    ...layout,
    skipRows: 0,
    skipLines: 0,
  })) {
    records.push(...some);
  }
  if (records.length === 0) throw new SluiceError('its text holds no row.');
  return records;
}
