import { messageOf } from '../../../base/errors.js';
import { describe } from '../../../base/options.js';
import type { DeclaredTypes } from '../../../io/values/value-type.js';
import { convertFor, isKept, refuse, type Column, type ColumnType } from '../columns/column.js';
import type { AnyKysely, Target } from '../dialect.js';
import { RowError } from '../errors.js';
import { areAlike, type RowGroup } from '../rows.js';
import { columnNames, LONGEST_NAME } from '../target.js';
import { placeIn } from '../values.js';
import { identifying } from './changes.js';
import { Early } from './early.js';

/** The database says what is wrong with a column that is not known. */
const UNKNOWN: ColumnType = { convert: (value) => value, takesEmpty: true };

/** Converts rows for the columns that a table has at the time. */
export class TypedTable {
  #stamp: string | undefined;
  #columns = new Map<string, Column>();
  /** The names so far that the database would cut, by what it would leave of them. */
  readonly #longNames = new Map<string, string>();
  #lastKnown: Required<Pick<RowGroup, 'columns' | 'known'>> | undefined;
  readonly #converted = new Early((given: readonly RowGroup[]) => this.#convert(given));

  constructor(
    private readonly target: Target,
    private readonly declared: DeclaredTypes,
  ) {}

  /** Those that an insert must have. */
  required: readonly Column[] = [];
  /** Those that a row may give. */
  writable: readonly Column[] = [];

  /** Gives `write` the rows as they are to be sent, within the transaction. */
  async converting(
    trx: AnyKysely,
    given: readonly RowGroup[],
    write: (groups: readonly RowGroup[]) => Promise<void>,
  ): Promise<void> {
    const { target } = this;
    await this.#learn(trx);
    const groups = this.#converted.take(given);
    await (target.dialect.around?.(trx.withoutPlugins(), groups, write, target) ?? write(groups));
  }

  /** Converts rows beforehand. `converting` uses them unless the table has changed by then. */
  prepare(given: readonly RowGroup[]): readonly RowGroup[] {
    return this.#converted.prepare(given);
  }

  #convert(given: readonly RowGroup[]): readonly RowGroup[] {
    let last: { group: RowGroup; convert: (group: RowGroup) => RowGroup } | undefined;
    return given.map((group) => {
      if (!last || !areAlike(last.group, group)) last = { group, convert: this.#converter(group) };
      return last.convert(group);
    });
  }

  async #learn(trx: AnyKysely): Promise<void> {
    const { tables } = this.target.dialect;
    const stamp = await tables.stampOf(trx, this.target);
    if (stamp === this.#stamp) return;
    const columns = await tables.columnsOf(this.target, async (query) => {
      return (await query.execute(trx.withoutPlugins())).rows;
    });
    this.#columns = new Map(columns.map((column) => [tables.fold(column.name), column]));
    this.required = columns.filter((column) => column.isRequired);
    this.writable = columns.filter((column) => !column.isGenerated);
    this.#stamp = stamp;
    this.#lastKnown = undefined;
    this.#converted.forget();
  }

  #columnFor(name: string): Column | undefined {
    const folded = this.target.dialect.tables.fold(name);
    const isCut = name.startsWith(folded) && Buffer.byteLength(name) > LONGEST_NAME - 4;
    const other = isCut ? (this.#longNames.get(folded) ?? name) : name;
    if (other !== name) {
      const names = `${describe(name)} and ${describe(other)}`;
      throw new RowError(`The database cuts names, so ${names} would be one column.`);
    }
    if (isCut && this.#columns.has(folded)) this.#longNames.set(folded, name);
    return this.#columns.get(folded);
  }

  /** The same list for as long as it holds, so that what is compiled for it can be kept. */
  #knownFor(columns: readonly string[]): readonly (Column | undefined)[] {
    if (this.#lastKnown?.columns !== columns) {
      const known = columnNames(this.target, columns).map((name) => this.#columnFor(name));
      this.#lastKnown = { columns, known };
    }
    return this.#lastKnown.known;
  }

  #converter({ columns, isDelete, isPatch }: RowGroup): (group: RowGroup) => RowGroup {
    const { target } = this;
    const known = this.#knownFor(columns);
    const keys = identifying(target);
    const plan = columns.map((name, at) => {
      const isKey = keys.includes(name);
      const type = known[at]?.isGenerated && !isKey ? UNKNOWN : (known[at] ?? UNKNOWN);
      const declared = this.declared(name);
      const origin = {
        isRead: declared?.kind === 'float',
        isFromJson: declared?.kind === 'text' && declared.isFromJson === true,
        isUtc: target.isUtc === true,
      };
      return { isKey, type, keeps: type.keeps, origin };
    });
    return (group) => {
      let { values } = group;
      let index = 0;
      try {
        for (; index < values.length; index++) {
          const step = plan[index % plan.length] as (typeof plan)[number];
          const value = values[index];
          if (isKept(step.keeps, value)) continue;
          // A retry starts from the given values again.
          if (values === group.values) values = values.slice();
          values[index] = convertFor(step.type, value, step.origin);
          if (step.isKey && values[index] === null) refuse('it identifies the row, and is empty');
        }
      } catch (cause) {
        const place = placeIn(target.table, columns)(index);
        throw new RowError(`${place} cannot be stored: ${messageOf(cause)}`, { cause });
      }
      return { columns, values, isDelete, isPatch, known };
    };
  }
}
