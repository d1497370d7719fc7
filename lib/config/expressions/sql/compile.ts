import { messageOf } from '../../../base/errors.js';
import { ExactNumber } from '../../../base/exact-number.js';
import { toSqlite, type SqliteValue } from '../../../systems/sqlite/values.js';
import { fieldPath } from '../../records/field-path.js';
import { Rejection, type JobRecord } from '../../records/record.js';
import { isList, isNumber, isRecord, kindOf, ownField } from '../../records/values.js';
import { lackOf } from '../shared/demands.js';
import type { Demand, Expression } from '../shared/expression.js';
import { checkSql, Evaluator } from './evaluator.js';
import { rewrite } from './rewrite.js';
import { translate } from './translate.js';

export function compile(expression: string, demand?: Demand): Expression {
  const { words, fields } = translate(expression);
  checkSql(`(${words.join(' ')})`, fields.length);
  const { sql, kind, needs } = rewrite(words, fields, demand);
  const evaluator = new Evaluator(`(${sql})`, fields.length);
  const readers = fields.map((field, at) =>
    readerOf(field, demand === 'fields' && needs.includes(at)),
  );
  const passed = kind === 'any' ? fields.map(fieldPath) : [];

  /** SQLite has only the nearest double of an `ExactNumber`, so one that passes through is put back. */
  function exactly(result: unknown, record: JobRecord): unknown {
    if (typeof result !== 'number') return result;
    const same = passed
      .map(({ get }) => get(record))
      .find((value) => isNumber(value) && Number(value) === result);
    return same instanceof ExactNumber ? same : result;
  }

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
    return rejections.map(
      (rejection, at) => rejection ?? exactly(results[next++], records[at] as JobRecord),
    );
  }

  function one(record: JobRecord): unknown {
    const [result] = all([record]);
    if (result instanceof Rejection) throw result.error;
    return result;
  }

  return { one, all };
}

function readerOf(field: string, isNeeded: boolean): (record: JobRecord) => SqliteValue {
  const { keys, get } = fieldPath(field);
  return (record) => {
    if (isNeeded && get(record) === undefined) {
      throw lackOf(field, Object.keys(record), 'ifnull(…, null) around it');
    }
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
