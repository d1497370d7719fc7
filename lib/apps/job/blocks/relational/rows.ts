import { describe } from '../../../../base/options.js';
import { fieldPath } from '../../../../config/records/field-path.js';
import { isInternal } from '../../../../config/records/internal.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { isMarkedAsJson, type JsonAtom } from '../../../../io/values/json-fields.js';
import { leftOutOf, markLeftOut } from '../../../../io/values/left-out.js';
import { JsonScalar } from '../../../../systems/sql/columns/column.js';
import { RowError } from '../../../../systems/sql/errors.js';
import type { BlockContext } from '../../model/context.js';
import { pairsOf, type WriteOptions } from './options.js';
import { columnNamed, type Cell, type TableColumns } from './table.js';

/** The most fields without a column that are warned of. */
const MOST_WARNINGS = 20;

/** The row is a new object, so the value itself must carry its mark. */
const marked = (record: JobRecord, field: string, value: unknown): unknown =>
  isMarkedAsJson(record, field) ? new JsonScalar(value as JsonAtom) : value;

/** Gives what a record has for the table, by the names that the job uses. */
export function cellReader(options: WriteOptions): (record: JobRecord) => Cell[] {
  const named = [...pairsOf(options.keys), ...pairsOf(options.mapping)].map(
    ([column, path]) => [column, fieldPath(path)] as const,
  );
  const isData = ([name]: Cell): boolean => !isInternal(name) && name !== options.opcode_field;
  return (record) => {
    const cells = options.mapping?.length ? [] : Object.entries(record).filter(isData);
    for (const cell of cells) cell[1] = marked(record, cell[0], cell[1]);
    for (const [column, { get, keys }] of named) {
      if (leftOutOf(record)?.includes(keys[0] as string) && get(record) === undefined) continue;
      const value = get(record) ?? null;
      cells.push([column, keys.length === 1 ? marked(record, keys[0] as string, value) : value]);
    }
    return cells;
  };
}

/** Makes rows of records, for a table that exists. */
export class RowMaker {
  readonly keys: readonly string[];
  readonly version: string | undefined;
  /** The columns that any row so far has filled. */
  readonly used = new Set<string>();
  readonly #cellsOf: (record: JobRecord) => Cell[];
  /** Each column by the names that lead to it. */
  readonly #columnFor = new Map<string, string>();
  readonly #inLowerCase = new Map<string, string>();
  readonly #strays = new Set<string>();

  constructor(
    private readonly options: WriteOptions,
    readonly columns: TableColumns,
    private readonly context: BlockContext,
    private readonly fold: (name: string) => string,
  ) {
    this.#cellsOf = cellReader(options);
    for (const column of columns.keys()) {
      this.#columnFor.set(column, column);
      this.#inLowerCase.set(column.toLowerCase(), column);
    }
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
      const column =
        this.#columnFor.get(name) ?? this.#cut(name) ?? this.#inOtherCase(name, record, cells);
      if (column === undefined) this.#stray(name, value);
      else cells.push([column, value]);
    }
    if (cells.length === 0) throw new RowError('none of its fields is a column of the table.');
    const row = Object.fromEntries(cells);
    const missing = this.keys.find((key) => row[key] === null);
    if (missing !== undefined)
      throw new RowError(`it has no value for the key ${describe(missing)}.`);
    for (const [column] of cells) if (!this.columns.get(column)?.isGenerated) this.used.add(column);
    const leftOut = leftOutOf(record);
    if (leftOut) markLeftOut(row, leftOut);
    return row;
  };

  /** A system that cuts names has cut this one too, when its column was made. */
  #cut(name: string): string | undefined {
    const left = this.fold(name);
    return left.length < name.length && this.columns.has(left) ? name : undefined;
  }

  /** A header `Name` means the column `name`, unless another field fills that. */
  #inOtherCase(name: string, record: JobRecord, cells: readonly Cell[]): string | undefined {
    const column = this.#inLowerCase.get(name.toLowerCase());
    if (column === undefined || Object.hasOwn(record, column)) return undefined;
    return cells.some(([filled]) => filled === column) ? undefined : column;
  }

  #stray(name: string, value: unknown): void {
    if (value === null || value === undefined || this.#strays.has(name)) return;
    const problem = `the table has no column for the field ${describe(name)}`;
    // A table that the job has made stands for the records, so nothing of them may be dropped.
    if (this.options.create_table) throw new RowError(`${problem}.`);
    if (this.#strays.size >= MOST_WARNINGS) return;
    this.#strays.add(name);
    this.context.log.warn(`${this.context.label}: ${problem}, which is left out.`);
  }
}
