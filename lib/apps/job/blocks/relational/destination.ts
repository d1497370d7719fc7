import { sql } from 'kysely';
import { identity, pipe, type MonoTypeOperatorFunction } from 'rxjs';
import { describe } from '../../../../base/options.js';
import { retrying } from '../../../../base/retry.js';
import { fieldPath } from '../../../../config/records/field-path.js';
import { Rejection, type JobRecord } from '../../../../config/records/record.js';
import { ownField } from '../../../../config/records/values.js';
import {
  connectorSink,
  type SinkContext,
  type SinkOptions,
} from '../../../../io/connector/sink.js';
import type { DeclaredTypes } from '../../../../io/values/value-type.js';
import { ask } from '../../../../systems/sql/connection.js';
import type { Target } from '../../../../systems/sql/dialect.js';
import { RowError } from '../../../../systems/sql/errors.js';
import {
  SILENCE_MS,
  type SqlOperation,
  type ToSqlOptions,
} from '../../../../systems/sql/options.js';
import { targetOf } from '../../../../systems/sql/target.js';
import { tableSink } from '../../../../systems/sql/writing/table-sink.js';
import type { BlockContext } from '../../model/context.js';
import { writeAs } from '../shared/write-as.js';
import { historySink } from './history-sink.js';
import { History } from './history.js';
import { pairsOf, type WriteOptions } from './options.js';
import { Replacement, type Move } from './replace.js';
import { cellReader, RowMaker } from './rows.js';
import {
  columnNamed,
  columnsOf,
  createTable,
  existingColumns,
  RETRY,
  type TableColumns,
} from './table.js';

type Batches = MonoTypeOperatorFunction<JobRecord[]>;

/** A record as the sink takes it. */
interface Change {
  readonly row: JobRecord;
  readonly operation: SqlOperation;
}

const OPERATIONS = new Map<unknown, SqlOperation>([
  ['c', 'create'],
  ['u', 'update'],
  ['d', 'delete'],
]);

/** The table of a `relational.write`, and the sink for its load strategy. */
export class WrittenTable {
  readonly #replacement: Replacement | undefined;
  /** Undefined until the table exists. */
  #rows: RowMaker | undefined;
  #history: History | undefined;

  constructor(
    private readonly table: Target,
    private readonly options: WriteOptions,
    private readonly context: BlockContext,
  ) {
    if (options.load_strategy === 'REPLACE')
      this.#replacement = new Replacement(table, options, context);
  }

  async open(): Promise<void> {
    const columns = this.options.create_table
      ? await columnsOf(this.table)
      : await existingColumns(this.table, this.context, ' Make it, or set create_table: true.');
    if (columns) await this.#adopt(columns);
  }

  sink(settings: SinkOptions<JobRecord[]>): Batches {
    const name = `${this.context.label} (table)`;
    return pipe(
      this.#rows
        ? identity
        : connectorSink<JobRecord[]>(name, { name, prefetch: 1 }, (sink) => ({
            write: (records, { signal }) => this.#createAtFirst(records, sink, signal),
          })),
      writeAs(
        settings,
        (records) => records.map(this.#changeOf),
        (forChanges) =>
          this.#history ? this.#toHistory(this.#history, forChanges) : this.#toTable(forChanges),
      ),
    );
  }

  readonly move = (): Move | undefined =>
    this.#rows && this.#replacement?.move([...this.#rows.used]);

  /** One that is yet to be made may have any. */
  hasColumn(name: string): boolean {
    const columns = [...(this.#rows?.columns.keys() ?? [name])];
    return columns.some((column) => column.toLowerCase() === name.toLowerCase());
  }

  async #adopt(columns: TableColumns): Promise<void> {
    const { table, options, context } = this;
    const rows = new RowMaker(options, columns, context, table.dialect.tables.fold);
    await this.#replacement?.open();
    if (options.load_strategy === 'TYPE2') {
      const closing = (options.inactive_record_mapping ?? []).map(({ source, target }, at) => ({
        column: columnNamed(target, columns, context, ['inactive_record_mapping', at, 'target']),
        value: sql.raw(`(${source})`),
      }));
      const isActive = sql.raw(`(${options.active_record_indicator ?? ''})`);
      const values = sql.join(closing.map(({ value }) => value));
      await ask(table, sql`select ${values} from ${table.names.id} where ${isActive} limit 0`);
      this.#history = new History(table, rows, { isActive, closing });
    }
    this.#rows = rows;
  }

  async #createAtFirst(
    records: JobRecord[],
    { declared, outage }: SinkContext,
    signal: AbortSignal,
  ) {
    if (this.#rows || records.length === 0) return;
    const cells = records.flatMap(cellReader(this.options));
    const keys = pairsOf(this.options.keys);
    const paths = new Map([...keys, ...pairsOf(this.options.mapping)]);
    const declaredFor: DeclaredTypes = (column) => {
      const path = paths.get(column);
      const [field = '', nested] = path === undefined ? [column] : fieldPath(path).keys;
      return nested === undefined ? declared(field) : undefined;
    };
    const table = targetOf(this.table, this.table.table, {
      upsertOn: keys.map(([column]) => column),
    });
    const create = async () => this.#adopt(await createTable(table, cells, declaredFor));
    await retrying(create, RETRY, signal, outage());
  }

  readonly #changeOf = (record: JobRecord): Change | Rejection => {
    const { opcode_field: field } = this.options;
    const opcode = field === undefined ? 'c' : ownField(record, field);
    const operation = OPERATIONS.get(opcode);
    try {
      if (!operation) throw new RowError(`its opcode is ${describe(opcode)}, and not c, u or d.`);
      return { row: (this.#rows as RowMaker).of(record), operation };
    } catch (error) {
      return new Rejection(error);
    }
  };

  #toTable(settings: SinkOptions<Change[]>): MonoTypeOperatorFunction<Change[]> {
    const { opcode_field: opcode, load_strategy: strategy, version_column } = this.options;
    const into = this.#replacement?.staging ?? this.table;
    const keys = this.#rows?.keys ?? pairsOf(this.options.keys).map(([column]) => column);
    const options: ToSqlOptions<Change[]> = {
      ...settings,
      operation: opcode === undefined ? undefined : (change) => change.operation,
      upsertOn: opcode !== undefined || strategy === 'UPSERT' ? keys : undefined,
      versionColumn: this.#rows?.version ?? version_column,
    };
    const target = { ...targetOf(into, into.table, options), isUtc: true };
    return tableSink(target, { ...options, row: (change) => change.row });
  }

  #toHistory(history: History, settings: SinkOptions<Change[]>) {
    const upsertOn = this.#rows?.keys;
    const silenceMs = settings.timeoutMs ?? SILENCE_MS;
    const target = {
      ...targetOf(this.table, this.table.table, { upsertOn }),
      isUtc: true,
      silenceMs,
    };
    const { inputResumes, mayWriteLate = false } = this.context;
    const mayRepeat = !this.#rows?.version && !inputResumes;
    return historySink(target, history, settings, { mayRepeat, mayWriteLate });
  }
}
