import { sql, type CompiledQuery } from 'kysely';
import { messageOf } from '../../../../base/errors.js';
import { describe } from '../../../../base/options.js';
import { retrying } from '../../../../base/retry.js';
import { fieldPath } from '../../../../config/records/field-path.js';
import { Rejection, type JobRecord } from '../../../../config/records/record.js';
import { isMarkedAsJson, markAsJson } from '../../../../io/values/json-fields.js';
import { holding, SHORT_DEADLINES } from '../../../../systems/sql/connection.js';
import type { Database, Sql } from '../../../../systems/sql/dialect.js';
import { RowError } from '../../../../systems/sql/errors.js';
import type { Select } from '../../../../systems/sql/portal.js';
import { convertAll } from '../../../../systems/sql/values.js';
import type { Outcome, TransformPlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { planConnection } from './database.js';
import { withIncoming, type Incoming } from './incoming.js';
import { MOST_MATCHES, pairsOf, type LookupOptions } from './options.js';
import { existingColumns, RETRY, tableIn } from './table.js';

export function planLookup(options: LookupOptions, context: BlockContext): TransformPlan {
  check(options, context);
  const connect = planConnection(options.connection, context);
  const fields = pairsOf(options.fields).map(([path]) => fieldPath(path));
  const isPreview = context.purpose === 'preview';
  let database: Database;
  let query: CompiledQuery<JobRecord>;
  let select: Select<JobRecord>;

  async function open(): Promise<void> {
    database = await connect();
    const { db, dialect } = database;
    const table = options.table && tableIn(database, options.table, options.schema);
    if (table) await existingColumns(table, context);
    const from = table ? table.names.id : sql`(${withIncoming(options.query ?? '')})`;
    const most = options.multiple_match_policy === 'all' ? MOST_MATCHES + 1 : 1;
    query = selectFrom(from, options, most).compile(db);
    const trial = selectFrom(from, options, 0).compile(db);
    const parameters = trial.parameters.map(() => null);
    await holding(database, async (held) => {
      const ready = (one: typeof query) =>
        dialect.reading.selectFor<JobRecord>(held, { ...one, parameters }, isPreview);
      await (
        await ready(trial)
      )(held, parameters);
      select = await ready(query);
    }).catch((error: unknown) => {
      if (dialect.errors.isTransient(error)) throw error;
      context.refuse([], `The database refuses this lookup: ${messageOf(error)}`);
    });
  }

  function operandsOf(record: JobRecord): unknown[] {
    const incoming = query.parameters as readonly Incoming[];
    const values = incoming.map((field) => field.valueIn(record));
    const placeOf = (at: number): string => `The field ${describe(incoming[at]?.keys.join('.'))}`;
    return convertAll(values, database.dialect.toOperand, placeOf);
  }

  function joined(record: JobRecord, row: JobRecord = {}): JobRecord {
    if (fields.length === 0) {
      const made = { ...record, ...row };
      // The row's marks have taken the place of the record's.
      for (const name in record) {
        if (!Object.hasOwn(row, name) && isMarkedAsJson(record, name)) markAsJson(made, name);
      }
      return made;
    }
    return fields.reduce((before, { keys: [name = '', inner], set }, at) => {
      const made = set(before, row[`f${at}`] ?? null);
      if (inner === undefined && isMarkedAsJson(row, `f${at}`)) markAsJson(made, name);
      return made;
    }, record);
  }

  function outcomeOf(record: JobRecord, rows: readonly JobRecord[]): Outcome {
    try {
      if (rows.length > MOST_MATCHES) throw new RowError(`over ${MOST_MATCHES} rows match it.`);
      return rows.length === 0 ? joined(record) : rows.map((row) => joined(record, row));
    } catch (error) {
      return new Rejection(error);
    }
  }

  return {
    callsOut: true,
    open,
    async transform(records, { signal }) {
      const known = new Map<string, JobRecord[]>();
      const deadlines = { ...SHORT_DEADLINES, signal };
      const outcomes: Outcome[] = [];
      for (const record of records) {
        try {
          const parameters = operandsOf(record);
          const key = JSON.stringify(parameters, tagBigints);
          const send = () => holding(database, (held) => select(held, parameters), deadlines);
          const rows =
            known.get(key) ??
            (await (isPreview ? send() : retrying(send, RETRY, signal, context.outage)));
          known.set(key, rows);
          outcomes.push(outcomeOf(record, rows));
        } catch (error) {
          if (!database.dialect.errors.blamesRow(error)) throw error;
          outcomes.push(new Rejection(error));
        }
      }
      return outcomes;
    },
  };
}

const tagBigints = (_key: string, value: unknown): unknown =>
  typeof value === 'bigint' ? { bigint: String(value) } : value;

function check(options: LookupOptions, { refuse }: BlockContext): void {
  const { table, query, condition, schema } = options;
  if (!table === !query) refuse(query ? ['query'] : [], 'Give either table or query.');
  if (table && !condition) refuse([], 'A lookup in a table needs a condition.');
  if (query && schema) refuse(['schema'], 'schema goes with table. Name it within the query.');
  if (options.multiple_match_policy === 'last' && options.order_by.length === 0) {
    refuse(['multiple_match_policy'], 'last needs order_by.');
  }
}

function selectFrom(from: Sql, options: LookupOptions, most: number) {
  const column = (name: string): Sql => sql`lookup.${sql.id(name)}`;
  const list = pairsOf(options.fields).map(
    ([, name], at) => sql`${column(name)} as ${sql.id(`f${at}`)}`,
  );
  const order = options.order_by.map((item) => {
    const descends = / desc$/i.test(item) !== (options.multiple_match_policy === 'last');
    return sql`${column(item.replace(/ +(asc|desc)$/i, ''))} ${descends ? sql`desc` : sql`asc`}`;
  });
  return sql<JobRecord>`select ${list.length > 0 ? sql.join(list) : sql`*`} from ${from} as lookup
    where (${withIncoming(options.condition ?? 'true')})
    ${order.length > 0 ? sql`order by ${sql.join(order)}` : sql``} limit ${sql.lit(most)}`;
}
