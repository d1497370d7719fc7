// What the catalog says of the tables, and whether their changes can be read.
import { describe } from '../../../base/options.js';
import { DatabaseError } from '../../sql/errors.js';
import { literal, quoted, type Link } from './link.js';

export interface Column {
  readonly name: string;
  /** Makes a constant into a value that compares as the column's do. */
  readonly cast: string;
}

/** What holds rows: a plain table, or a partition. */
interface Leaf {
  readonly oid: number;
  readonly id: string;
  readonly isLogged: boolean;
  readonly isFull: boolean;
  /** From version 18 on, the server would refuse its updates and deletes. */
  readonly hasUnloggedIdentity: boolean;
  readonly isDeferrable: boolean | null;
  readonly key: readonly string[] | null;
  readonly rows: number;
}

export interface Table {
  /** As the user spells it. */
  readonly name: string;
  readonly oid: number;
  /** Quoted, with its schema. */
  readonly id: string;
  readonly isPartitioned: boolean;
  /** Without the generated ones, which are not logged. */
  readonly columns: readonly Column[];
  /** With none, a row is known by all its values. */
  readonly key: readonly Column[];
  readonly leaves: readonly Leaf[];
}

type Found = Omit<Table, 'key' | 'oid'> & {
  readonly oid: number | null;
  readonly isTable: boolean;
  readonly mayRead: boolean;
  readonly hidesRows: boolean;
  readonly user: string;
};

const LEAVES = `select l.oid::int8, format('%s.%I', l.relnamespace::regnamespace, l.relname) as id,
    l.relkind = 'r' and l.relpersistence = 'p' as "isLogged", l.relreplident = 'f' as "isFull",
    l.relreplident = 'f' and current_setting('server_version_num')::int >= 180000 and exists (
      select from pg_attribute where attrelid = l.oid and attgenerated <> '' and not attisdropped
    ) as "hasUnloggedIdentity",
    not i.indimmediate as "isDeferrable", greatest(l.reltuples, 0)::int8 as rows,
    (select json_agg(attname order by n) from unnest(i.indkey::int2[]) with ordinality as k (attnum, n)
      join pg_attribute using (attnum) where attrelid = l.oid and n <= i.indnkeyatts) as key
  from pg_class l left join pg_index i on i.indrelid = l.oid and i.indisvalid and case l.relreplident
    when 'i' then i.indisreplident when 'n' then false else i.indisprimary end
  where l.relkind <> 'p'
    and l.oid = any (c.oid || array(select relid::oid from pg_partition_tree(c.oid)))`;

const COLUMNS = `select attname as name, '::' || format_type(atttypid, atttypmod)
    || coalesce(' collate ' || nullif(attcollation, 0)::regcollation::text, '') as cast
  from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped and attgenerated = ''
  order by attnum`;

const listOf = (select: string): string => `array(select to_json(one) from (${select}) as one)`;

function idOf(name: string): string {
  const dot = name.indexOf('.');
  return dot < 0 ? quoted(name) : `${quoted(name.slice(0, dot))}.${quoted(name.slice(dot + 1))}`;
}

/** Throws for a table that cannot be read, naming the cure. */
export async function describeTables(link: Link, names: readonly string[]): Promise<Table[]> {
  const given = names.map((name, at) => `(${at}, ${literal(name)}, ${literal(idOf(name))})`);
  const found = await link.select<Found>(`select given.name, c.oid::int8,
      c.relnamespace::regnamespace::text || '.' || quote_ident(c.relname) as id,
      c.relkind in ('r', 'p') as "isTable", c.relkind = 'p' as "isPartitioned",
      has_table_privilege(c.oid, 'select') as "mayRead", row_security_active(c.oid) as "hidesRows",
      quote_ident(current_user) as user, ${listOf(COLUMNS)} as columns, ${listOf(LEAVES)} as leaves
    from (values ${given.join()}) as given (at, name, id)
    left join pg_class c on c.oid = to_regclass(given.id) order by given.at`);
  const tables = found.map(tableOf);
  const owners = new Map<number, string>();
  for (const { name, leaves } of tables) {
    for (const { oid } of leaves) {
      const other = owners.get(oid);
      if (other) refuse(`${describe(other)} and ${describe(name)} have the same rows. Give one.`);
      owners.set(oid, name);
    }
  }
  return tables;
}

function refuse(why: string): never {
  throw new DatabaseError(why);
}

function tableOf(found: Found): Table {
  const { name, oid, id, user, columns, leaves } = found;
  if (oid === null) refuse(`There is no table ${describe(name)}.`);
  if (!found.isTable) refuse(`${id} is not a table, and so has no changes of its own.`);
  if (!found.mayRead) refuse(`${user} may not read ${id}. Run: GRANT SELECT ON ${id} TO ${user};`);
  if (found.hidesRows) {
    refuse(`Row security hides rows of ${id} from ${user}. Run: ALTER ROLE ${user} BYPASSRLS;`);
  }
  leaves.forEach(checkLeaf);
  if (new Set(leaves.map(({ key }) => JSON.stringify(key?.toSorted()))).size > 1) {
    refuse(`The partitions of ${id} have different keys. Give it one primary key for all.`);
  }
  const key = (leaves[0]?.key ?? []).map(
    (part) =>
      columns.find((column) => column.name === part) ??
      refuse(`The key of ${id} has the generated column ${part}, which is not logged.`),
  );
  return { ...found, oid, key };
}

function checkLeaf({ id, isLogged, isFull, hasUnloggedIdentity, isDeferrable, key }: Leaf): void {
  if (!isLogged) refuse(`The changes of ${id} are not logged. Run: ALTER TABLE ${id} SET LOGGED;`);
  if (hasUnloggedIdentity) {
    refuse(
      `The replica identity of ${id} has a generated column, which is not logged. See that it has a ` +
        `primary key, and run: ALTER TABLE ${id} REPLICA IDENTITY DEFAULT;`,
    );
  }
  // Two rows may then have one key for a while, and a copy would lose one of them.
  if (isDeferrable) {
    refuse(
      `The primary key of ${id} is deferrable, and so cannot be its replica identity. Make it ` +
        `anew without that, or run: ALTER TABLE ${id} REPLICA IDENTITY USING INDEX a_unique_index;`,
    );
  }
  // Once it is in a publication, the server would refuse its updates and deletes.
  if (!key && !isFull) {
    refuse(
      `${id} has no replica identity, so the log cannot say which row has changed. ` +
        `Give it a primary key as that, or run: ALTER TABLE ${id} REPLICA IDENTITY FULL;`,
    );
  }
}

/** For `from`, `lock` and a publication. The rows of a table that inherits from it are not its own. */
export const onlyOf = ({ id, isPartitioned }: Table): string => (isPartitioned ? id : `only ${id}`);
