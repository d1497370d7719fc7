import { SluiceError } from '../../../base/errors.js';
import { describe } from '../../../base/options.js';
import { toJson } from '../../json/to-json.js';
import { jsonIn } from '../../json/parse-json.js';
import { isMarkedAsJson } from '../../values/json-fields.js';
import type { DeclaredTypes } from '../../values/value-type.js';
import { fieldsOf, unknownField } from '../columns.js';
import { sortOf, typeFor, type Sort } from './guess.js';
import type { ParquetType } from './sink-options.js';
import { ownValue, toStored, whole } from './to-stored.js';
import { fromValueType, nameOf, NULL_TYPE, typeNamed } from './types.js';
import type { ColumnType, Field } from './types.js';

type Fields = Record<string, unknown>;

/** Records whose field names are data would bring columns without end. */
const MOST_COLUMNS = 10_000;

export interface Column extends Field {
  /** Who chose its type. One from a source or from the values gives way to values that do not fit. */
  readonly chosenBy: 'user' | 'file' | 'source' | 'values';
  /** The sorts of value that it has had, if its type may give way. */
  readonly sorts: ReadonlySet<Sort>;
  readonly wasDeclared?: boolean;
}

export interface Fitted {
  readonly columns: readonly Column[];
  /** What to store, by column and then by record. */
  readonly values: unknown[][];
}

/** The columns of a sink, through all its files. Without `given` ones, they grow with the records. */
export class SinkColumns {
  current: readonly Column[];
  readonly isGiven: boolean;
  readonly #sink: string;
  readonly #isForJob: boolean;

  constructor(sink: string, given: Record<string, ParquetType> | undefined, isForJob: boolean) {
    this.#sink = sink;
    this.#isForJob = isForJob;
    this.isGiven = given !== undefined;
    this.current = Object.entries(given ?? {}).map(([name, type]) => {
      return { name, type: typeNamed(type) as ColumnType, chosenBy: 'user', sorts: new Set() };
    });
  }

  /** Takes on the columns of a file that is added to. Those that it chose itself may still widen. */
  adopt(old: readonly Field[], declared: DeclaredTypes): void {
    const known = new Map(this.current.map((column) => [column.name, column]));
    const adopted = old.map(({ name, type }): Column => {
      const column = known.get(name);
      known.delete(name);
      if (column) return column.chosenBy === 'user' ? { ...column, type } : column;
      if (type.kind === 'null') return newColumn(name, declared);
      return { name, type, chosenBy: 'file', sorts: new Set() };
    });
    this.current = [...adopted, ...known.values()];
  }

  /** Changes nothing, and throws if a record does not fit. Unless `mayWiden`, a type once chosen stays. */
  fit(records: readonly unknown[], declared: DeclaredTypes, mayWiden: boolean): Fitted {
    const rows = records.map((record) => fieldsOf(record, this.#sink));
    const columns = new Map(this.current.map((column) => [column.name, column]));
    for (const row of rows) {
      for (const name of Object.keys(row)) {
        if (columns.has(name)) continue;
        if (!this.isGiven && columns.size < MOST_COLUMNS)
          columns.set(name, newColumn(name, declared));
        else if (row[name] !== undefined) throw unknownField(name, this.#sink);
      }
    }
    if (columns.size === 0 && rows.length > 0) {
      throw new SluiceError(`${this.#sink}: the first records have no fields. Set columns.`);
    }
    const fitted = [...columns.values()].map((column) => this.#fitColumn(column, rows, mayWiden));
    return {
      columns: fitted.map(([column]) => column),
      values: fitted.map(([, values]) => values),
    };
  }

  #fitColumn(column: Column, rows: readonly Fields[], mayWiden: boolean): [Column, unknown[]] {
    const { name, chosenBy, wasDeclared } = column;
    const values = rows.map((row) => ownValue(row, name) ?? null);
    const isJson = (at: number): boolean => isMarkedAsJson(rows[at] as Fields, name);
    const isFixed = chosenBy === 'user' || chosenBy === 'file';
    const sorts = new Set(column.sorts);
    for (let at = 0; !isFixed && at < values.length; at++) {
      if (isJson(at)) sorts.add('json');
      else if (values[at] !== null) sorts.add(sortOf(values[at]));
    }
    const storedAs = (type: ColumnType): unknown[] => {
      const store = toStored(type, isFixed, name);
      if (type.kind !== 'json') return values.map(store);
      return values.map((value, at) => {
        if (isJson(at)) return toJson(value);
        if (chosenBy !== 'user' || typeof value !== 'string') return store(value);
        // As in a database, text is JSON text. Text that is none can only be a string.
        return value === '' ? null : jsonIn(value) === undefined ? store(value) : value;
      });
    };

    // A guess holds only for the sorts that it was made for: an integer column would take the text '7'.
    const guess =
      sorts.size > 0 ? typeFor(sorts, { isForJob: this.#isForJob, wasDeclared }) : NULL_TYPE;
    const isOpen = !isFixed && (mayWiden || column.type === NULL_TYPE);
    const keeps = chosenBy !== 'values' || (!isOpen && guess && isAlike(guess, column.type));
    const kept = keeps && whole(storedAs(column.type));
    if (kept) return [{ ...column, sorts }, kept];
    const widened = isOpen && guess && whole(storedAs(guess));
    if (widened) return [{ ...column, type: guess, chosenBy: 'values', sorts }, widened];

    const misfit = values[storedAs(column.type).indexOf(undefined)] ?? values.find(isPresent);
    throw new SluiceError(
      `${this.#sink}: column ${describe(name)} is of type ${nameOf(column.type)}, and a record's ` +
        `${misfit === undefined ? 'null' : typeof misfit} does not fit it. ` +
        'Convert the value, or set the types in columns.',
    );
  }
}

const isPresent = (value: unknown): boolean => value !== null;

const isAlike = (guess: ColumnType, type: ColumnType): boolean =>
  guess.kind !== 'json' || type.kind === 'json';

function newColumn(name: string, declared: DeclaredTypes): Column {
  const type = declared(name);
  // A field of JSON may hold anything in the next record.
  return type && !('isFromJson' in type)
    ? { name, type: fromValueType(type), chosenBy: 'source', sorts: new Set(), wasDeclared: true }
    : { name, type: NULL_TYPE, chosenBy: 'values', sorts: new Set() };
}
