import { identity, pipe, type MonoTypeOperatorFunction } from 'rxjs';
import { deadLetterTable } from '../../../../../sinks/sql-dead-letters.js';
import type { JobRecord } from '../../../../config/records/record.js';
import type { SinkOptions } from '../../../../io/connector/sink.js';
import type { DeadLetter } from '../../../../kernel/flow/on-error.js';
import type { Replacing, WriterPlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { planConnection } from './database.js';
import { WrittenTable } from './destination.js';
import { compileForeach } from './foreach.js';
import type { WriteOptions } from './options.js';
import { Replacements } from './replace.js';
import { tableIn } from './table.js';
import { effectiveOptions } from './write-options.js';

type Batches = MonoTypeOperatorFunction<JobRecord[]>;

export async function planWrite(given: WriteOptions, context: BlockContext): Promise<WriterPlan> {
  const options = effectiveOptions(given, context);
  const { load_strategy: strategy } = options;
  const isForLetters = context.purpose === 'dead-letter';
  const mayCreate = options.create_table || isForLetters;
  const connect = planConnection(options.connection, context, { mayCreate });
  const copying = options.foreach && (await compileForeach(options.foreach, context));
  let destination: WrittenTable;
  let keep: (letter: DeadLetter<unknown>) => Promise<void>;
  const replacements = strategy === 'REPLACE' ? await Replacements.of(context) : undefined;
  replacements?.planned.push(options);
  let isReplaced = (): boolean => false;

  async function open(): Promise<void> {
    const database = await connect();
    const table = tableIn(database, options.table, options.schema);
    if (isForLetters) keep = deadLetterTable(table.db, table.table);
    else await (destination = new WrittenTable(table, options, context)).open();
    if (replacements) isReplaced = replacements.add({ database, move: destination.move });
  }

  const replaces: Replacing | undefined = replacements && {
    table: options.table,
    hasColumn: (name) => destination.hasColumn(name),
    commit: (signal) => replacements.commit(signal),
    isDone: () => isReplaced(),
  };

  const write = (settings: SinkOptions<JobRecord[]>): Batches =>
    pipe(copying ? copying(settings) : identity, destination.sink(settings));

  return {
    open,
    write,
    replaces,
    deadLetters: () => keep,
    // Two writers of a history could each leave an active row for one key.
    isSingle: strategy === 'REPLACE' || strategy === 'TYPE2',
    needsEachOnce:
      strategy === 'TYPE2' &&
      !options.version_column &&
      context.inputResumes === true &&
      'Set version_column',
    overwrites: strategy === 'REPLACE' && 'Use another load_strategy.',
  };
}
