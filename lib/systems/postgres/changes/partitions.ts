// Rows come and go with a partition that is attached, detached or dropped, and the log has none of them.
import type { Link } from './link.js';
import type { Table } from './tables.js';

/** The numbers of each partitioned table's partitions, by its own number. */
export type Partitions = Readonly<Record<number, readonly number[]>>;

/** Rows that were there before it was attached lie at a partition's start. */
const SAMPLED_ROWS = 1000;

interface Partition {
  readonly root: number;
  readonly oid: number;
  readonly id: string;
}

/** A table that is in `known` keeps what it has there. */
export const partitionsOf = (tables: readonly Table[], known: Partitions = {}): Partitions =>
  Object.fromEntries(
    tables
      .filter(({ isPartitioned }) => isPartitioned)
      .map(({ oid, leaves }) => [oid, known[oid] ?? leaves.map((leaf) => leaf.oid)]),
  );

export const lossOf = ({ id }: Table): string => `a partition of ${id} was detached or dropped`;

/** Gives the present partitions, and says which differences from `known` have moved rows. */
export async function comparePartitions(
  link: Link,
  tables: readonly Table[],
  known: Partitions,
): Promise<{ partitions: Partitions; moves: string[] }> {
  const parted = tables.filter(({ isPartitioned }) => isPartitioned);
  if (parted.length === 0) return { partitions: known, moves: [] };
  // Unlike pg_partition_tree, this waits for no lock.
  const found = await link.select<Partition>(`with recursive tree (root, oid) as (
      select root, root from unnest('{${parted.map(({ oid }) => oid).join()}}'::oid[]) as root
      union all select root, inhrelid from tree join pg_inherits on inhparent = oid)
    select root::int8, oid::int8, oid::regclass::text as id from tree join pg_class using (oid)
      where relkind <> 'p' order by oid`);
  const [partitions, moves]: [Record<number, number[]>, string[]] = [{}, []];
  for (const table of parted) {
    const now = found.filter(({ root }) => root === table.oid);
    const gone = new Set(known[table.oid]);
    for (const partition of now) {
      if (gone.delete(partition.oid) || !(await hadRows(link, table, partition))) continue;
      moves.push(`${partition.id} was attached to ${table.id} with rows`);
    }
    if (gone.size > 0) moves.push(lossOf(table));
    partitions[table.oid] = now.map(({ oid }) => oid);
  }
  return { partitions, moves };
}

/** Whether it has a row that was written between its making and its attaching, by the catalog's own rows. */
async function hadRows(link: Link, table: Table, { oid }: Partition): Promise<boolean> {
  const [bounds] = await link.select<{ rule: string | null }>(
    `select pg_get_partition_constraintdef(${oid}) as rule`,
  );
  // Through its table, since the right to read that does not cover a partition.
  const older = await link.select(`select from
      (select xmin as writer, cmin as step from ${table.id}
        where tableoid = ${oid} and ${bounds?.rule ?? 'true'} limit ${SAMPLED_ROWS}) as sample,
      (select xmin as writer, cmin as step from pg_inherits
        where inhrelid in (select relid from pg_partition_ancestors(${oid})
          except select relid from pg_partition_ancestors(${table.oid}))
        order by age(xmin) limit 1) as attached,
      (select xmin as writer from pg_depend where classid = 'pg_type'::regclass
        and objid = (select reltype from pg_class where oid = ${oid})
        and refobjid = ${oid} and deptype = 'i') as made
    where age(sample.writer) <= age(made.writer) and (age(sample.writer) > age(attached.writer)
      or sample.writer = attached.writer and sample.step::text::int8 < attached.step::text::int8)
    limit 1`);
  return older.length > 0;
}
