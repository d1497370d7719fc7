// A slot and its publication: whether they can be read, and making and dropping them.
import { codeOf, DatabaseError } from '../../sql/errors.js';
import { mustStartOver, NotYetError } from './errors.js';
import { literal, type Link } from './link.js';
import { isNote, noteStatement, parseNote, type Note } from './note.js';
import { parseLsn, type Lsn } from './progress.js';
import { onlyOf, type Table } from './tables.js';

const OLDEST_VERSION = 13;
const NOT_ALLOWED = '42501';

interface Server {
  readonly version: number;
  readonly level: string;
  readonly isStandby: boolean;
  readonly user: string;
  readonly slots: number;
  readonly mostSlots: number;
  readonly end: string;
}

interface Slot {
  readonly confirmed_flush_lsn: string | null;
  readonly wal_status: string | null;
  readonly invalidation_reason?: string | null;
  readonly active: boolean;
  readonly isOurs: boolean;
}

interface Publication {
  readonly comment: string | null;
  readonly isOwned: boolean;
  readonly isPlain: boolean;
  readonly tables: readonly { readonly oid: number; readonly id: string }[];
}

/** What the server has under a slot's name. */
export interface Standing {
  readonly user: string;
  /** Where the log ends now. */
  readonly end: Lsn;
  /** How far the slot has been confirmed, if there is one. */
  readonly confirmed: Lsn | undefined;
  readonly note: Note | undefined;
  readonly published: readonly number[] | undefined;
  /** Throws unless there is room for another slot. */
  readonly demandFreeSlot: () => void;
}

function refuse(why: string): never {
  throw new DatabaseError(why);
}

export async function checkServer(link: Link): Promise<Server> {
  const [server] = (await link.select<Server>(`select current_setting('wal_level') as level,
    current_setting('server_version_num')::int / 10000 as version, pg_is_in_recovery() as "isStandby",
    quote_ident(current_user) as user, current_setting('max_replication_slots')::int as "mostSlots",
    (select count(*) from pg_replication_slots) as slots,
    case when not pg_is_in_recovery() then pg_current_wal_flush_lsn() end as end`)) as [Server];
  if (server.version < OLDEST_VERSION) {
    refuse(`Reading changes needs PostgreSQL ${OLDEST_VERSION} or later, not ${server.version}.`);
  }
  if (server.isStandby) refuse('The server is a standby. Connect to its primary.');
  if (server.level !== 'logical') {
    refuse(
      `Reading changes needs wal_level=logical, and the server has ${server.level}. ` +
        'Run this, and restart the server: ALTER SYSTEM SET wal_level = logical;',
    );
  }
  return server;
}

async function slotNamed(link: Link, slot: string): Promise<Slot | undefined> {
  const found = await link.select<Slot>(`select *,
      coalesce(plugin = 'pgoutput' and database = current_database(), false) as "isOurs"
    from pg_replication_slots where slot_name = ${literal(slot)}`);
  return found[0];
}

async function publicationNamed(link: Link, slot: string): Promise<Publication | undefined> {
  // Filters of rows and columns came with version 15, so they are not named as columns.
  const found = await link.select<Publication>(`select
      obj_description(p.oid, 'pg_publication') as comment, pg_has_role(pubowner, 'usage') as "isOwned",
      pubinsert and pubupdate and pubdelete and pubtruncate and not puballtables and not pubviaroot
        and not exists (select from pg_publication_rel r where prpubid = p.oid
          and coalesce(to_json(r) ->> 'prqual', to_json(r) ->> 'prattrs') is not null) as "isPlain",
      array(select json_build_object('oid', prrelid::int8, 'id', prrelid::regclass::text)
        from pg_publication_rel where prpubid = p.oid) as tables
    from pg_publication p where pubname = ${literal(slot)}`);
  return found[0];
}

/** Makes nothing. Throws if going on would miss changes, or take over what is somebody else's. */
export async function standingOf(
  link: Link,
  name: string,
  { user, end, slots, mostSlots }: Server,
  tables: readonly Table[],
): Promise<Standing> {
  const slot = await slotNamed(link, name);
  const publication = await publicationNamed(link, name);
  const { comment = null } = publication ?? {};
  const note = isNote(comment) ? parseNote(comment, name) : undefined;
  if (slot && !(slot.isOurs && note)) {
    refuse(
      `The slot ${name} was made by something else, or has lost its publication. Choose another ` +
        `name. If nothing needs that slot, run: SELECT pg_drop_replication_slot('${name}');`,
    );
  }
  if (!slot && note?.progress) {
    throw mustStartOver(name, `The slot ${name} is gone, and with it the changes that it kept.`);
  }
  if (slot?.wal_status === 'lost' || slot?.invalidation_reason) {
    const cause = slot.invalidation_reason ?? 'max_slot_wal_keep_size';
    throw mustStartOver(name, `The server has given up the slot ${name} (${cause}).`);
  }
  if (slot?.active) throw new NotYetError(`The slot ${name} is in use by another reader.`);
  if (publication) checkPublication(name, publication, user, tables);
  const published = publication?.tables.map(({ oid }) => oid);
  if (note?.progress) checkTables(name, note, tables, published);
  return {
    ...{ user, note, published, end: parseLsn(end) },
    confirmed: slot?.confirmed_flush_lsn ? parseLsn(slot.confirmed_flush_lsn) : undefined,
    demandFreeSlot() {
      if (slots < mostSlots) return;
      refuse(
        `All ${mostSlots} replication slots are taken. Drop one, or run this and restart the ` +
          `server: ALTER SYSTEM SET max_replication_slots = ${mostSlots + 10};`,
      );
    },
  };
}

function checkPublication(
  name: string,
  { comment, isOwned, isPlain, tables: published }: Publication,
  user: string,
  tables: readonly Table[],
): void {
  if (!isPlain || (comment !== null && !isNote(comment))) {
    refuse(`The publication ${name} has options or a comment of its own. Choose another name.`);
  }
  if (!isOwned) {
    const cure = `ALTER PUBLICATION "${name}" OWNER TO ${user};`;
    refuse(`The publication ${name} is another user's. Choose another name, or run: ${cure}`);
  }
  const stray = published.find(({ oid }) => !tables.some((table) => table.oid === oid));
  if (!stray) return;
  refuse(
    `The slot ${name} also has the changes of ${stray.id}, which would be lost. Read that table ` +
      `too, choose another slot, or run: ALTER PUBLICATION "${name}" DROP TABLE ${stray.id};`,
  );
}

function checkTables(
  name: string,
  note: Note,
  tables: readonly Table[],
  published: readonly number[] = [],
): void {
  const known = new Map(Object.entries(note.tables));
  for (const { id, oid } of tables) {
    if (!known.has(id) || (known.get(id) === oid && published.includes(oid))) continue;
    throw mustStartOver(name, `${id} was dropped, or taken out of the publication ${name}.`);
  }
}

/** The log says nothing when a table is dropped. */
export async function checkStillPublished(
  link: Link,
  slot: string,
  tables: readonly Table[],
): Promise<void> {
  const publication = await publicationNamed(link, slot);
  const published = publication?.tables.map(({ oid }) => oid);
  checkTables(slot, { tables: numbersOf(tables) }, tables, published);
}

export const numbersOf = (tables: readonly Table[]): Note['tables'] =>
  Object.fromEntries(tables.map(({ id, oid }) => [id, oid]));

/** Makes the publication, or adds to it. It must be older than the slot, or the log cannot be read. */
export async function publish(
  link: Link,
  slot: string,
  { published, user }: Standing,
  tables: readonly Table[],
  note: Note,
): Promise<void> {
  const missing = tables.filter(({ oid }) => !published?.includes(oid));
  const list = missing.map(onlyOf).join(', ');
  const making = published
    ? list && `ALTER PUBLICATION "${slot}" ADD TABLE ${list};`
    : `CREATE PUBLICATION "${slot}" FOR TABLE ${list};`;
  await link.result(making + noteStatement(slot, note)).catch((cause: unknown) => {
    if (codeOf(cause) !== NOT_ALLOWED) throw cause;
    const cure = `${making} ALTER PUBLICATION "${slot}" OWNER TO ${user};`;
    throw new DatabaseError(`${user} may not publish these tables. As a superuser, run: ${cure}`, {
      cause,
    });
  });
}

/** Names the cure, if the user may not replicate. */
export function explainRefusal(cause: unknown, user: string): unknown {
  if (codeOf(cause) !== NOT_ALLOWED) return cause;
  return new DatabaseError(`${user} may not replicate. Run: ALTER ROLE ${user} REPLICATION;`, {
    cause,
  });
}

/** Says whether there was anything to drop. */
export async function dropSlot(link: Link, name: string): Promise<boolean> {
  const slot = await slotNamed(link, name);
  const { comment = null } = (await publicationNamed(link, name)) ?? {};
  if (slot && !slot.isOurs) refuse(`The slot ${name} is of another database, or another kind.`);
  if (slot) await link.result(`select pg_drop_replication_slot(${literal(name)})`);
  if (isNote(comment)) await link.result(`drop publication "${name}"`);
  return slot !== undefined || isNote(comment);
}
