import { map, pipe, type MonoTypeOperatorFunction } from 'rxjs';
import { sequential } from '../../../../../operators/sequential.js';
import { Rejection, type JobRecord } from '../../../../config/records/record.js';
import type { SinkOptions } from '../../../../io/connector/sink.js';

/** Sinks pass over symbols, and a `WeakMap` would cost far more for each record. */
const RECORD = Symbol('record');

interface Linked {
  [RECORD]?: JobRecord;
}

const recordOf = (value: object): JobRecord => (value as Linked)[RECORD] ?? (value as JobRecord);

/**
 * Gives a sink other values than the step's records, while `key`, `onError` and the next step still
 * see the records. `valuesOf` gives for each record a new object, the record itself or a rejection.
 * `passOn` may add to a record what the sink has left in its value.
 */
export function writeAs<Value extends object>(
  options: SinkOptions<JobRecord[]>,
  valuesOf: (records: readonly JobRecord[]) => readonly (Value | Rejection)[],
  makeSink: (options: SinkOptions<Value[]>) => MonoTypeOperatorFunction<Value[]>,
  passOn: (record: JobRecord, value: Value) => JobRecord = (record) => record,
): MonoTypeOperatorFunction<JobRecord[]> {
  const { name = 'write', key, onError = 'fail' } = options;

  async function convert(records: JobRecord[]): Promise<Value[]> {
    const values: Value[] = [];
    let at = 0;
    for (const value of valuesOf(records)) {
      const record = records[at++] as JobRecord;
      if (!(value instanceof Rejection)) {
        if (value !== record) (value as Linked)[RECORD] = record;
        values.push(value);
      } else if (onError === 'fail') throw value.error;
      else if (onError !== 'skip') {
        await onError({ value: record, error: value.error, stage: name, attempts: 1 });
      }
    }
    return values;
  }

  const forValues: SinkOptions<object[]> = {
    ...(options as SinkOptions<object[]>),
    key: key && ((value) => key(recordOf(value))),
    onError:
      typeof onError === 'function'
        ? (letter) => onError({ ...letter, value: recordOf(letter.value) })
        : onError,
  };
  return pipe(
    sequential(convert, { name: `${name} (values)`, prefetch: 1 }),
    makeSink(forValues),
    map((values) => values.map((value) => passOn(recordOf(value), value))),
  );
}
