import { identity, pipe, type MonoTypeOperatorFunction } from 'rxjs';
import { sequential } from '../../../../../operators/sequential.js';
import { deadLetterTable } from '../../../../../sinks/sql-dead-letters.js';
import { Rejection, type JobRecord } from '../../../../config/records/record.js';
import type { SinkOptions } from '../../../../io/connector/sink.js';
import type { DeadLetter } from '../../../../kernel/flow/on-error.js';
import type { WriterPlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { databaseOf } from './database.js';
import { Destination } from './destination.js';
import { compileForeach } from './foreach.js';
import type { WriteOptions } from './options.js';
import { afterWholeInput } from './replace.js';
import { NamedTable } from './table.js';
import { effectiveOptions } from './write-options.js';

type Batches = MonoTypeOperatorFunction<JobRecord[]>;

export async function planWrite(given: WriteOptions, context: BlockContext): Promise<WriterPlan> {
  const options = effectiveOptions(given, context);
  const { load_strategy: strategy } = options;
  const isForLetters = context.purpose === 'dead-letter';
  const mayCreate = options.create_table || isForLetters;
  const connect = databaseOf(options.connection, context, { mayCreate });
  const copiesOf = options.foreach && (await compileForeach(options.foreach, context));
  let destination: Destination;
  let keep: (letter: DeadLetter<unknown>) => Promise<void>;

  async function open(): Promise<void> {
    const table = new NamedTable(await connect(), options.table, options.schema);
    if (isForLetters) keep = deadLetterTable(table.inSchema, table.name);
    else await (destination = new Destination(table, options, context)).open();
  }

  const write = (settings: SinkOptions<JobRecord[]>): Batches =>
    pipe(
      copiesOf ? copying(copiesOf, settings, context) : identity,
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

function copying(
  copiesOf: (record: JobRecord) => JobRecord[] | Rejection,
  { onError }: SinkOptions<JobRecord[]>,
  { label }: BlockContext,
): Batches {
  async function copy(records: JobRecord[]): Promise<JobRecord[]> {
    const all: JobRecord[][] = [];
    for (const value of records) {
      const copies = copiesOf(value);
      if (!(copies instanceof Rejection)) all.push(copies);
      else if (typeof onError !== 'function') throw copies.error;
      else await onError({ value, error: copies.error, stage: label, attempts: 1 });
    }
    return all.flat();
  }
  return sequential(copy, { name: `${label} (foreach)`, prefetch: 1 });
}
