// Where a job's store is, and whether the job can be exact with it.
import { mkdirSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import type { RunStore } from '../../../kernel/flow/run-options.js';
import type { Backend, ShelfName } from '../../../strategies/stores/backend.js';
import { shortened, tagOf } from '../../../strategies/stores/format.js';
import { settingsOfStore } from '../../../strategies/stores/store.js';
import { STORE_FOLDER, type BlockContext } from '../model/context.js';
import type { JobDefinition, StepUse } from '../model/definition.js';

/** So that a shelf's name, when it is shortened, still begins with the whole of its store's. */
const LONGEST_NAME = 46;

/** Gives the store of a name. */
export type Stores = (name: string) => RunStore;

export interface StorePlace {
  readonly connect: () => Promise<Stores>;
  /** Its path, if it is a SQLite file. */
  readonly file: string | undefined;
}

export const digest = (value: unknown): string => tagOf(JSON.stringify([value]));

export const optionsOf = ({ options }: Pick<StepUse, 'options'>): Record<string, unknown> =>
  options as Record<string, unknown>;

export const isTable = ({ block }: StepUse): boolean => block.name === 'relational.write';

function storeNameOf({ options, facts }: JobDefinition): string {
  const name = options.state?.name ?? facts.name;
  const plain = name.replace(/[^\w.-]/g, '_');
  return shortened(plain === name ? name : `${plain}_${digest(name)}`, LONGEST_NAME);
}

/** It exists while a replay is unfinished. */
export const claimFileOf = (job: JobDefinition): string =>
  join(job.facts.dir, STORE_FOLDER, `${storeNameOf(job)}.replay.json`);

/** The store of one pass over a job's input, and that of what later passes need too. */
export function storesOf(
  job: JobDefinition,
  stores: Stores,
  variant?: string,
): Record<'home' | 'lasting', RunStore> {
  const name = `job.${storeNameOf(job)}`;
  const home = stores(variant === undefined ? name : `${name}~${variant}`);
  return { home, lasting: stores(`${name}~seen`) };
}

export function shelfOf(store: RunStore, part: string): { backend: Backend; shelf: ShelfName } {
  const { name, table, backend } = settingsOfStore(store);
  return { backend: backend as Backend, shelf: { kind: 'entries', name, table, part } };
}

/** Checks the connection now. A table's store shares its pool, and so its transactions. */
export async function placeOf(job: JobDefinition, context: BlockContext): Promise<StorePlace> {
  const { facts, options, steps } = job;
  const table = steps.findLast(isTable);
  const name =
    options.state?.connection ?? (table && (optionsOf(table).connection as string | undefined));
  const settings =
    name === undefined
      ? undefined
      : context.connection(name, 'postgresql', 'mysql', 'sqlite', 'redis');

  if (name !== undefined && settings?.type === 'redis') {
    const { connect } = (await import('../blocks/redis/client.js')).redisOf(name, context);
    const { redisState } = await import('../../../systems/redis/state.js');
    return { file: undefined, connect: async () => redisState.bind(undefined, await connect()) };
  }
  const { sqlState } = await import('../../../systems/sql-state.js');
  if (settings ?? table) {
    const { planConnection } = await import('../blocks/relational/database.js');
    const { DEFAULT_FILE } = await import('../blocks/relational/options.js');
    const connect = planConnection(name, context, { mayCreate: true });
    const file = settings ? settings.type === 'sqlite' && settings.database : DEFAULT_FILE;
    return {
      file: file ? resolve(facts.dataDir, file) : undefined,
      connect: async () => sqlState.bind(undefined, (await connect()).db),
    };
  }
  // A file for each job, since SQLite has one writer at a time.
  const file = join(facts.dir, STORE_FOLDER, `${storeNameOf(job)}.db`);
  async function connect(): Promise<Stores> {
    const { openSqlite } = await import('../../../systems/sqlite/embedded/open-sqlite.js');
    mkdirSync(dirname(file), { recursive: true });
    const open = () => openSqlite(file);
    const db = await context.resource(`store ${file}`, open, (opened) => opened.destroy());
    return (own) => sqlState(db, own);
  }
  return { file, connect };
}

export const isInProject = ({ facts }: JobDefinition, path: string): boolean =>
  resolve(facts.dataDir, path).startsWith(facts.dir + sep);
