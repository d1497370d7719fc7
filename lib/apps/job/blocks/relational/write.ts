import { identity, pipe, type MonoTypeOperatorFunction } from 'rxjs';
import { deadLetterTable } from '../../../../../sinks/sql-dead-letters.js';
import type { JobRecord } from '../../../../config/records/record.js';
import type { SinkOptions } from '../../../../io/connector/sink.js';
import type { DeadLetter } from '../../../../kernel/flow/on-error.js';
import type { WriterPlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { planConnection } from './database.js';
import { WrittenTable } from './destination.js';
import { compileForeach } from './foreach.js';
import type { WriteOptions } from './options.js';
import { afterWholeInput } from './replace.js';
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

  async function open(): Promise<void> {
    const table = tableIn(await connect(), options.table, options.schema);
    if (isForLetters) keep = deadLetterTable(table.db, table.table);
    else await (destination = new WrittenTable(table, options, context)).open();
  }

  const write = (settings: SinkOptions<JobRecord[]>): Batches =>
    pipe(
      copying ? copying(settings) : identity,
      destination.sink(settings),
      strategy === 'REPLACE'
        ? afterWholeInput(context.label, (signal) => destination.replace(signal))
        : identity,
    );

  return {
    open,
    write,
    deadLetters: () => (letter) => keep(letter),
    // Two writers of a history could each leave an active row for one key.
    isSingle: strategy === 'REPLACE' || strategy === 'TYPE2',
    overwrites: strategy === 'REPLACE' && 'Use another load_strategy.',
  };
}
