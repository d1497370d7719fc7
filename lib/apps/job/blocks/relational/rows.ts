import { describe } from '../../../../base/options.js';
import { fieldPath } from '../../../../config/records/field-path.js';
import { isInternal } from '../../../../config/records/internal.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { isRecord } from '../../../../config/records/values.js';
import { toJson } from '../../../../io/json/to-json.js';
import { RowError } from '../../../../systems/sql/errors.js';
import type { BlockContext } from '../../model/context.js';
import { pairsOf, type WriteOptions } from './options.js';
import { columnNamed, type Cell, type TableColumns } from './table.js';

/** The most fields without a column that are warned of. */
const MOST_WARNINGS = 20;

const isNested = (value: unknown): boolean => Array.isArray(value) || isRecord(value);

/** Gives what a record has for the table, by the names that the job uses. */
export function cellReader(options: WriteOptions): (record: JobRecord) => Cell[] {
  const named = [...pairsOf(options.keys), ...pairsOf(options.mapping)].map(
    ([column, path]) => [column, fieldPath(path)] as const,
  );
  const isData = ([name]: Cell): boolean => !isInternal(name) && name !== options.opcode_field;
  return (record) => {
    const cells = options.mapping?.length ? [] : Object.entries(record).filter(isData);
    for (const [column, path] of named) cells.push([column, path.get(record) ?? null]);
    return cells;
  };
}

/** Makes rows of records, for a table that exists. */
export class RowMaker {
  readonly keys: readonly string[];
  readonly version: string | undefined;
  /** The columns that any row so far has had. */
  readonly used = new Set<string>();
  readonly #cellsOf: (record: JobRecord) => Cell[];
  /** Each column by the names that lead to it. */
  readonly #columnFor = new Map<string, string>();
  readonly #strays = new Set<string>();

  constructor(
    private readonly options: WriteOptions,
    readonly columns: TableColumns,
    private readonly context: BlockContext,
  ) {
    this.#cellsOf = cellReader(options);
    for (const column of columns.keys()) this.#columnFor.set(column, column);
    const resolve = (option: 'keys' | 'mapping'): string[] =>
      pairsOf(options[option]).map(([name], at) => {
        const column = columnNamed(name, columns, context, [option, at]);
        this.#columnFor.set(name, column);
        return column;
      });
    this.keys = resolve('keys');
    const mapped = resolve('mapping');
    const { version_column: version } = options;
    this.version = version && columnNamed(version, columns, context, ['version_column']);
    if (this.version && mapped.length > 0 && !mapped.includes(this.version)) {
      context.refuse(['version_column'], `${describe(version)} must be in mapping too.`);
    }
  }

  /** Throws a `RowError` for a record that makes no row. */
  readonly of = (record: JobRecord): JobRecord => {
    const cells: Cell[] = [];
    for (const [name, value] of this.#cellsOf(record)) {
      const column = this.#columnFor.get(name);
      if (column === undefined) this.#stray(name, value);
      else cells.push([column, this.#storable(column, value)]);
    }
    if (cells.length === 0) throw new RowError('none of its fields is a column of the table.');
    const row = Object.fromEntries(cells);
    const missing = this.keys.find((key) => row[key] === null);
    if (missing !== undefined)
      throw new RowError(`it has no value for the key ${describe(missing)}.`);
    for (const [column] of cells) this.used.add(column);
    return row;
  };

  #stray(name: string, value: unknown): void {
    if (value === null || value === undefined || this.#strays.has(name)) return;
    const problem = `the table has no column for the field ${describe(name)}`;
    // A table that the job has made stands for the records, so nothing of them may be dropped.
    if (this.options.create_table) throw new RowError(`${problem}.`);
    if (this.#strays.size >= MOST_WARNINGS) return;
    this.#strays.add(name);
    this.context.log.warn(`${this.context.label}: ${problem}, which is left out.`);
  }

  #storable(column: string, value: unknown): unknown {
    if (value === null || value === undefined) return value;
    const { isJson, isArray, roundsFractions, convert } = this.columns.get(column) ?? {};
    // Whatever the type is: a column of text takes JSON too, and SQLite has no other.
    if (isJson || (isNested(value) && !isArray)) return toJson(value);
    const isFraction = typeof value === 'number' && !Number.isInteger(value);
    if (isFraction && roundsFractions && this.options.create_table) {
      throw new RowError(`the column ${describe(column)} would round ${value} to a whole number.`);
    }
    return convert ? convert(value) : value;
  }
}
