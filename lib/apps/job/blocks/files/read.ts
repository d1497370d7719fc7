import { randomUUID } from 'node:crypto';
import { isatty } from 'node:tty';
import { readCsv } from '../../../../../sources/csv.js';
import { readJsonLines } from '../../../../../sources/json-lines.js';
import { readParquet } from '../../../../../sources/parquet.js';
import { fromYaml } from '../../../../config/documents/described.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { csvSettings } from '../../../../io/codecs/csv/options.js';
import { dateText } from '../../../../io/json/to-json.js';
import type { SourcePlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { asRecord } from '../shared/as-record.js';
import { messageIds } from '../shared/message-ids.js';
import { csvRecordsIn, jsonRecordsIn, recordsOfLetters } from './bad-rows.js';
import { claim } from './claim.js';
import { webEncoding } from './encoding.js';
import { described, type Given } from './options.js';
import { planFiles } from './plan-files.js';

const LINES = { decode: asRecord, splitArrays: true };

export async function planStdin(
  options: Given<'readStdin'>,
  context: BlockContext,
): Promise<SourcePlan> {
  const other = await claim('stdin', 'read', context);
  if (other) context.refuse([], `${other.owner} reads standard input too, and only one can.`);
  const encoding = webEncoding(options.encoding, context);
  const settings = { ...fromYaml(described.readStdin, options), ...LINES, encoding };
  return {
    open() {
      if (isatty(0)) context.log.info('Type a JSON object on each line. Ctrl+D ends the input.');
    },
    read: (reading) =>
      readJsonLines(() => process.stdin, { ...settings, ...reading }).pipe(
        messageIds(context, randomUUID),
      ),
    recordsIn: recordsOfLetters(jsonRecordsIn, context),
  };
}

export function planJsonLines(
  options: Given<'readJsonLines'>,
  context: BlockContext,
): Promise<SourcePlan> {
  const encoding = webEncoding(options.encoding, context);
  const settings = { ...fromYaml(described.readJsonLines, options), ...LINES, encoding };
  return planFiles(options, context, {
    many: { ...settings, format: 'json-lines' },
    one: (path, reading) => readJsonLines(path, { ...settings, ...reading }),
    recordsIn: jsonRecordsIn,
  });
}

export async function planCsv(
  options: Given<'readCsv'>,
  context: BlockContext,
): Promise<SourcePlan> {
  // Outside double quotes YAML leaves the two characters as they are, and errors spell a tab so.
  const delimiter = options.delimiter?.replace('\\t', '\t');
  if (options.quotechar !== null && delimiter?.includes(options.quotechar)) {
    context.refuse(['quotechar'], 'The delimiter holds this character too.');
  }
  const encoding = webEncoding(options.encoding, context);
  let header: readonly string[] = options.fields ?? [];
  const settings = {
    ...fromYaml(described.readCsv, options),
    delimiter,
    encoding,
    onHeader: (names: string[]): unknown => (header = names),
    padShortRows: 'null',
  } as const;
  const plan = await planFiles(options, context, {
    many: { ...settings, format: 'csv' },
    one: (path, reading) => readCsv(path, { ...settings, ...reading }),
    recordsIn: (row, layout) => csvRecordsIn(row, layout, csvSettings(context.label, settings)),
  });
  return { ...plan, header: () => header };
}

export function planParquet(
  options: Given<'readParquet'>,
  context: BlockContext,
): Promise<SourcePlan> {
  const settings = { ...fromYaml(described.readParquet, options), decode: asInJob };
  return planFiles(options, context, {
    many: { ...settings, format: 'parquet' },
    one: (path, reading) => readParquet(path, { ...settings, ...reading }),
    recordsIn: jsonRecordsIn,
    hasSeries: true,
  });
}

/** As in JSON, a time is text, and only an integer that a number would round stays a bigint. */
function asInJob(record: JobRecord): JobRecord {
  for (const key in record) {
    const value = record[key];
    if (typeof value === 'bigint') {
      if (Number.isSafeInteger(Number(value))) record[key] = Number(value);
    } else if (value instanceof Date) record[key] = dateText(value, key);
    else if (isNested(value)) asInJob(value as JobRecord);
  }
  return record;
}

const isNested = (value: unknown): boolean =>
  typeof value === 'object' && value !== null && !ArrayBuffer.isView(value);
