import { describe } from '../../../../base/options.js';
import { fieldPath, type FieldPath } from '../../../../config/records/field-path.js';
import { isInternal } from '../../../../config/records/internal.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { isRecord, ownField } from '../../../../config/records/values.js';
import { isMarkedAsJson, type JsonAtom } from '../../../../io/values/json-fields.js';
import { leftOutOf, markLeftOut } from '../../../../io/values/left-out.js';
import { JsonScalar } from '../../../../systems/sql/columns/column.js';
import { RowError } from '../../../../systems/sql/errors.js';
import type { BlockContext } from '../../model/context.js';
import { isMisspelling } from './misspelling.js';
import { pairsOf, TABLE, type WriteOptions } from './options.js';
import { columnNamed, type Cell, type TableColumns } from './table.js';

/** The most fields without a column that are warned of. */
const MOST_WARNINGS = 20;
/** Records may have any number of field names. */
const MOST_REMEMBERED = 10_000;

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
  readonly #sources: readonly FieldPath[];
  /** Every name in the paths that `keys` and `mapping` read. */
  readonly #sourceNames: ReadonlySet<string>;
  /** For a field's name, the columns and sources that it looks like a slip for. */
  readonly #alike = new Map<string, readonly string[]>();

  constructor(
    private readonly options: WriteOptions,
    readonly columns: TableColumns,
    private readonly context: BlockContext,
    private readonly fold: (name: string) => string,
  ) {
    this.#cellsOf = cellReader(options);
    this.#sources = pairsOf(options.mapping).map(([, path]) => fieldPath(path));
    const all = [...pairsOf(options.keys), ...pairsOf(options.mapping)];
    this.#sourceNames = new Set(all.flatMap(([, path]) => fieldPath(path).keys));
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
    let strays: string[] | undefined;
    for (const [name, value] of this.#cellsOf(record)) {
      const column =
        this.#columnFor.get(name) ?? this.#cut(name) ?? this.#inOtherCase(name, record, cells);
      if (column !== undefined) cells.push([column, value]);
      else if (value !== null && value !== undefined) (strays ??= []).push(name);
    }
    if (cells.length === 0) throw new RowError('none of its fields is a column of the table.');
    const row = Object.fromEntries(cells);
    for (const name of strays ?? []) this.#checkStray(name, record, row);
    for (const path of this.#sources)
      if (path.get(record) === undefined) this.#checkMissing(path, record);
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

  /** As in DataYoga, a field with no column is left out, but not one that was meant for a column. */
  #checkStray(name: string, record: JobRecord, row: JobRecord): void {
    // A table that the job has made stands for the records, so nothing of them may be dropped.
    if (this.options.create_table) throw new RowError(`${noColumnFor(name)}.`);
    if (this.#sourceNames.has(name)) return;
    // A column of a captured table may have been given any new name.
    const suspects = TABLE in record ? [...this.columns.keys()] : this.#namesLike(name);
    const meant = suspects.find(
      (column) =>
        this.columns.get(column)?.isGenerated === false &&
        !Object.hasOwn(row, column) &&
        !leftOutOf(record)?.includes(column),
    );
    if (meant !== undefined) {
      throw new RowError(
        `${noColumnFor(name)}, and no field fills its column ${describe(meant)}. ` +
          'Add a rename_field step, or a remove_field step if the field is not wanted.',
      );
    }
    if (this.#strays.has(name) || this.#strays.size >= MOST_WARNINGS) return;
    this.#strays.add(name);
    this.context.log.warn(`${this.context.label}: ${noColumnFor(name)}, which is left out.`);
  }

  /** A missing source is null, unless the record has it under a slightly different name. */
  #checkMissing({ keys }: FieldPath, record: JobRecord): void {
    let parent: unknown = record;
    let depth = 0;
    while (ownField(parent, keys[depth] as string) !== undefined) {
      parent = ownField(parent, keys[depth++] as string);
    }
    const wanted = keys[depth] as string;
    if (!isRecord(parent) || leftOutOf(record)?.includes(wanted)) return;
    const other = Object.keys(parent).find(
      (name) => !this.#sourceNames.has(name) && this.#namesLike(name).includes(wanted),
    );
    if (other === undefined) return;
    throw new RowError(
      `it has no field ${describe(wanted)} for mapping, but has ${describe(other)}. ` +
        'Correct the mapping, or add a remove_field step if that field is not wanted.',
    );
  }

  #namesLike(name: string): readonly string[] {
    let alike = this.#alike.get(name);
    if (alike) return alike;
    const names = [...this.columns.keys(), ...this.#sourceNames];
    alike = names.filter((meant) => isMisspelling(name, meant));
    if (this.#alike.size < MOST_REMEMBERED) this.#alike.set(name, alike);
    return alike;
  }
}

const noColumnFor = (name: string): string =>
  `the table has no column for the field ${describe(name)}`;
