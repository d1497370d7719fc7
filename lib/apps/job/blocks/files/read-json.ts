import { randomUUID } from 'node:crypto';
import { isatty } from 'node:tty';
import { readJsonLines } from '../../../../../sources/json-lines.js';
import type { SourcePlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { asRecord } from '../shared/as-record.js';
import { messageIds } from '../shared/message-ids.js';
import { claim } from './claim.js';
import {
  planReader,
  reworded,
  textSettings,
  type FileOptions,
  type TextOptions,
} from './reader.js';

interface StdinOptions extends TextOptions {
  readonly batch_size: number;
  readonly flush_ms: number | null;
}

const LINES = { decode: asRecord, splitArrays: true };

export function planFile(
  options: FileOptions & TextOptions,
  context: BlockContext,
): Promise<SourcePlan> {
  const settings = { ...LINES, ...textSettings(options, context) };
  return planReader(options, context, (path, common) =>
    readJsonLines(path, { ...settings, ...common }),
  );
}

export async function planStdin(options: StdinOptions, context: BlockContext): Promise<SourcePlan> {
  const other = await claim('stdin', 'read', context);
  if (other) context.refuse([], `${other.owner} reads standard input too, and only one can.`);
  const { batch_size: batchSize, flush_ms: flushMs } = options;
  const settings = { ...LINES, ...textSettings(options, context), batchSize, flushMs };
  return {
    open() {
      if (isatty(0)) context.log.info('Type a JSON object on each line. Ctrl+D ends the input.');
    },
    read: reworded((reading) =>
      readJsonLines(() => process.stdin, { ...settings, ...reading }).pipe(
        messageIds(context, randomUUID),
      ),
    ),
  };
}
