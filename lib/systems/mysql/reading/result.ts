import type { ConnectionOptions, TypeCastField, TypeCastNext } from 'mysql2';
import { describe } from '../../../base/options.js';
import { markAsJson } from '../../../io/values/json-fields.js';
import { RowError } from '../../sql/errors.js';
import type { ResultColumn, Session, ValueForm } from '../../sql/portal.js';
import { wireOf, type Caster, type Field } from '../client/mysql2-internals.js';
import { REPEATED } from './instants.js';
import { exactOf, type Plan } from './plan.js';
import { typeOf } from './types.js';
import type { ReadState } from './state.js';
import { readerOf, type Reader } from './values.js';

/** One run of a plan, whose cells are read through mysql2's `typeCast`. */
export class ExactResult {
  columns: readonly ResultColumn[] = [];
  #readers: (Reader | undefined)[] = [];
  #at = 0;
  /** Rows are parsed ahead of those that are taken. */
  #parsed = 0;
  #taken = 0;
  /** A column whose time the server could not tell from another. */
  #repeated: string | undefined;
  readonly #marks = new Map<number, string[]>();

  private constructor(
    private readonly wire: Awaited<ReturnType<typeof wireOf>>,
    private readonly plan: Plan,
    private readonly form: ValueForm,
  ) {}

  static async of({ connection }: Session, plan: Plan, form: ValueForm): Promise<ExactResult> {
    return new ExactResult(await wireOf(connection), plan, form);
  }

  /** Gives the rows of `take`, which sends the plan's SQL or goes on with its result. */
  async read<Row>(take: () => Promise<Row[]>): Promise<Row[]> {
    const { wire } = this;
    if (!wire || wire.config.typeCast === false) return take();
    const caster: Caster = {
      onFields: (fields = []) => {
        this.#begin(fields, wire.config);
      },
      typeCast: this.#cast,
    };
    const rows = await wire.casting(this.plan.sql, caster, take);
    if (this.#repeated !== undefined) throw repeatedHour(this.#repeated);
    for (const [at, names] of this.#marks) {
      const row = rows[at - this.#taken] as Record<string, unknown> | undefined;
      if (!row) break;
      for (const name of names) markAsJson(row, name);
      this.#marks.delete(at);
    }
    this.#taken += rows.length;
    return rows;
  }

  #begin(given: readonly Field[], config: ConnectionOptions): void {
    const { plan, form } = this;
    const { fields = given } = plan;
    const mark = (name: string): void => {
      this.#marks.set(this.#parsed, [...(this.#marks.get(this.#parsed) ?? []), name]);
    };
    const state: ReadState = { form, config, offset: plan.offset, exact: null, mark };
    const keep: Reader = (cell) => {
      state.exact = cell.string('ascii');
      if (state.exact !== REPEATED) return state.exact;
      // An error must not be thrown within mysql2's parser.
      this.#repeated = cell.name;
      return (state.exact = '0');
    };
    const { typeCast: own } = config;
    this.#readers = fields.flatMap((field) => {
      const hasExact = plan.fields !== undefined && exactOf(field, plan) !== undefined;
      const exact = readerOf(field, state, hasExact);
      // The user's own comes first, and has the exact value from `next`.
      const reader: Reader | undefined =
        typeof own === 'function'
          ? (cell, next) => own(cell, exact ? () => exact(cell, next) : next) as unknown
          : exact;
      return hasExact ? [keep, reader] : [reader];
    });
    this.columns = fields.map((field) => ({ name: field.name, type: typeOf(field) }));
  }

  readonly #cast = (cell: TypeCastField, next: TypeCastNext): unknown => {
    const reader = this.#readers[this.#at];
    const value: unknown = reader ? reader(cell, next) : next();
    if (++this.#at === this.#readers.length) {
      this.#at = 0;
      this.#parsed++;
    }
    return value;
  };
}

const repeatedHour = (name: string): RowError =>
  new RowError(
    `The timestamp ${describe(name)} has a time that comes twice in the session's zone, and MySQL ` +
      'does not say which it is. Select it straight from its table, or use a session in UTC.',
  );
