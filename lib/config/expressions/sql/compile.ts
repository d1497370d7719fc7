import { messageOf } from '../../../base/errors.js';
import { ExactNumber } from '../../../io/values/exact-number.js';
import { toSqlite, type SqliteValue } from '../../../systems/sqlite/values.js';
import { fieldPath } from '../../records/field-path.js';
import { Rejection, type JobRecord } from '../../records/record.js';
import { isList, isRecord, kindOf, ownField } from '../../records/values.js';
import type { Expression } from '../shared/expression.js';
import { Evaluator } from './evaluator.js';
import { translate } from './translate.js';

export function compile(expression: string): Expression {
  const { sql, fields } = translate(expression);
  const evaluator = new Evaluator(sql, fields.length);
  const readers = fields.map(readerOf);

  function all(records: readonly JobRecord[]): unknown[] {
    const values: SqliteValue[] = [];
    let count = 0;
    const rejections = records.map((record) => {
      try {
        for (const read of readers) values.push(read(record));
        count++;
        return undefined;
      } catch (error) {
        values.length = count * readers.length;
        return new Rejection(error);
      }
    });
    const results = evaluator.evaluate(values, count);
    let next = 0;
    return rejections.map((rejection) => rejection ?? results[next++]);
  }

  function one(record: JobRecord): unknown {
    const [result] = all([record]);
    if (result instanceof Rejection) throw result.error;
    return result;
  }

  return { one, all };
}

function readerOf(field: string): (record: JobRecord) => SqliteValue {
  const { keys } = fieldPath(field);
  return (record) => {
    try {
      return bindable(follow(record, keys));
    } catch (cause) {
      throw new TypeError(`SQL cannot use the field '${field}': ${messageOf(cause)}`, { cause });
    }
  };
}

function follow(record: JobRecord, keys: readonly string[]): unknown {
  let value: unknown = record;
  for (const key of keys) {
    if (value === undefined) break;
    if (!isRecord(value)) throw new TypeError(`its parent is ${kindOf(value)}.`);
    value = ownField(value, key);
  }
  return value;
}

function bindable(value: unknown): SqliteValue {
  if (isList(value) || isRecord(value)) throw new TypeError(`it is ${kindOf(value)}.`);
  if (value instanceof ExactNumber) return value.valueOf();
  return Number.isNaN(value) ? null : toSqlite(value);
}
