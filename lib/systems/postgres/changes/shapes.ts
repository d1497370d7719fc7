import type { Log } from '../../../base/log.js';
import { DatabaseError } from '../../sql/errors.js';
import type { Field } from '../client/pg-internals.js';
import type { Link } from './link.js';
import type { Emptied } from './page.js';
import type { Relation } from './pgoutput.js';
import { RowMaker, type Reading } from './rows.js';
import type { Table } from './tables.js';

/** How the logged rows of a relation are read. */
export interface Shape {
  readonly table: Table;
  readonly fields: readonly Field[];
  readonly rows: RowMaker;
  /** Which cells are the key, and what makes a row of only those. */
  readonly keyAt: readonly number[];
  readonly keys: RowMaker;
}

const namesOf = (columns: readonly { readonly name: string }[]): string =>
  columns
    .map(({ name }) => name)
    .toSorted()
    .join(', ');

/** The shapes of one stream's relations. */
export class Shapes {
  /** `null` for a table that is no longer read. */
  readonly known = new WeakMap<Relation, Shape | null>();
  readonly #columns = new Map<Table, string>();

  constructor(
    private readonly link: Link,
    private readonly tables: readonly Table[],
    private readonly former: readonly number[],
    private readonly reading: Reading & { readonly log: Log; readonly name: string },
    private readonly onPartition: (table: Table, oid: number) => Promise<void>,
  ) {}

  async learn(relation: Relation): Promise<Shape | null> {
    const table = await this.#tableOf(relation);
    if (table?.isPartitioned) await this.onPartition(table, relation.oid);
    const shape = table ? await this.#shapeOf(relation, table) : null;
    this.known.set(relation, shape);
    return shape;
  }

  /** The server names a partitioned table by its partitions. */
  async emptiedBy(relations: readonly Relation[]): Promise<Emptied[]> {
    const named = new Map<Table, Relation[]>();
    for (const relation of relations) {
      const table = await this.#tableOf(relation);
      if (table) named.set(table, [...(named.get(table) ?? []), relation]);
    }
    const emptied: Emptied[] = [];
    for (const [table, parts] of named) {
      const spared = await this.link.select(`select from pg_partition_tree(${table.oid})
        where isleaf and relid::oid <> all ('{${parts.map(({ oid }) => oid).join()}}')`);
      emptied.push({ table, partition: spared.length > 0 ? parts[0]?.name : undefined });
    }
    return emptied;
  }

  async #tableOf({ oid, name, fields }: Relation): Promise<Table | undefined> {
    const { tables } = this;
    const known = tables.find(
      (one) => one.oid === oid || one.leaves.some((leaf) => leaf.oid === oid),
    );
    if (known) return known;
    const ancestors = await this.link.select<{ oid: number }>(
      `select relid::oid::int8 as oid from pg_partition_ancestors(${oid})`,
    );
    if (ancestors.length > 0)
      return tables.find((one) => ancestors.some((up) => up.oid === one.oid));
    if (this.former.includes(oid)) return undefined;
    // A partition that has been dropped or detached since is known only by its columns.
    const alike = tables.filter(
      (one) => one.isPartitioned && namesOf(one.columns) === namesOf(fields),
    );
    if (alike.length <= 1) return alike[0];
    throw new DatabaseError(
      `${name} is no partition any more, and could have been one of several tables.`,
    );
  }

  async #shapeOf(relation: Relation, table: Table): Promise<Shape> {
    const { link, reading } = this;
    const fields = await this.#withBaseTypes(relation.fields);
    const [before = namesOf(table.columns), now] = [this.#columns.get(table), namesOf(fields)];
    this.#columns.set(table, now);
    if (now !== before)
      reading.log.warn(`${reading.name}: the changes of ${table.id} now have the columns ${now}.`);
    const own = table.key.map(({ name }) => fields.findIndex((field) => field.name === name));
    // With the whole row as its identity, the server calls every column a key.
    const keyAt =
      relation.isFull && own.length > 0 && !own.includes(-1)
        ? own
        : relation.fields.flatMap(({ isKey }, at) => (isKey ? [at] : []));
    const rows = new RowMaker(link.client, fields, reading);
    const keys = new RowMaker(
      link.client,
      keyAt.map((at) => fields[at] as Field),
      reading,
    );
    return { table, fields, rows, keyAt, keys };
  }

  /** A select gives a domain as its base type, and the log does not. */
  async #withBaseTypes(fields: readonly Field[]): Promise<Field[]> {
    const bases = await this.link.select<{ domain: number; base: number; modifier: number }>(
      `with recursive chain (domain, base, modifier) as (
        select oid, typbasetype, typtypmod from pg_type
          where typtype = 'd' and oid = any ('{${fields.map((field) => field.dataTypeID).join()}}')
        union all select domain, typbasetype, typtypmod from chain join pg_type on oid = base
          where typtype = 'd')
      select domain::int8, base::int8, modifier from chain join pg_type on oid = base where typtype <> 'd'`,
    );
    return fields.map((field) => {
      const found = bases.find(({ domain }) => domain === field.dataTypeID);
      return found ? { ...field, dataTypeID: found.base, dataTypeModifier: found.modifier } : field;
    });
  }
}
