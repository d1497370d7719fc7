import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { isatty } from 'node:tty';
import { map, type Observable } from 'rxjs';
import { readCsv } from '../../../../../sources/csv.js';
import { readJsonLines } from '../../../../../sources/json-lines.js';
import { readParquet } from '../../../../../sources/parquet.js';
import { fromYaml } from '../../../../config/documents/described.js';
import type { JobRecord } from '../../../../config/records/record.js';
import type { FileSourceOptions } from '../../../../io/codecs/options.js';
import { filesAt } from '../../../../io/files/path-series.js';
import { dateText } from '../../../../io/json/to-json.js';
import type { SourcePlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { asRecord } from '../shared/as-record.js';
import { messageIds } from '../shared/message-ids.js';
import { checkReadable, claim, claimFile } from './claim.js';
import { webEncoding } from './encoding.js';
import { described, type Given } from './options.js';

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
  };
}

export function planJsonLines(
  options: Given<'readJsonLines'>,
  context: BlockContext,
): Promise<SourcePlan> {
  const encoding = webEncoding(options.encoding, context);
  const settings = { ...fromYaml(described.readJsonLines, options), ...LINES, encoding };
  return planFile(options, context, (path, reading) =>
    readJsonLines(path, { ...settings, ...reading }),
  );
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
  const settings = { ...fromYaml(described.readCsv, options), delimiter, encoding };
  let header: readonly string[] = options.fields ?? [];
  const onHeader = (names: string[]): unknown => (header = names);
  const plan = await planFile(options, context, (path, reading) =>
    readCsv(path, { ...settings, ...reading, onHeader, padShortRows: 'null' }),
  );
  return { ...plan, header: () => header };
}

export async function planParquet(
  options: Given<'readParquet'>,
  context: BlockContext,
): Promise<SourcePlan> {
  const settings = fromYaml(described.readParquet, options);
  const plan = await planFile(options, context, (path, { name, onProgress, onResume }) =>
    readParquet(path, { ...settings, name, onProgress, onResume }).pipe(
      map((records) => records.map(asInJob)),
    ),
  );
  const path = resolve(context.job.dataDir, options.file);
  return { ...plan, open: async () => checkReadable((await filesAt(path))[0] ?? path) };
}

async function planFile(
  { file }: { readonly file: string },
  context: BlockContext,
  source: (path: string, reading: FileSourceOptions) => Observable<JobRecord[]>,
): Promise<SourcePlan> {
  const path = await claimFile(file, 'read', context);
  let progress: number | undefined;
  const onProgress = (fraction: number): void => void (progress = fraction);
  return {
    open: () => checkReadable(path),
    progress: () => progress,
    read(reading) {
      let row = 0;
      const onResume = (passed: number): void => void (row = passed);
      return source(path, { ...reading, onProgress, onResume }).pipe(
        messageIds(context, () => String(row++)),
      );
    },
  };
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
