import { checkArgument } from '../../../base/options.js';
import { retrying } from '../../../base/retry.js';
import type { RunHandle } from '../../../kernel/flow/start.js';
import { openSqlite } from '../../../systems/sqlite/embedded/open-sqlite.js';
import { FOR_A_CALLER } from '../engine/engine.js';
import { apiFor, shortText } from '../engine/requests.js';
import { SERVICE } from '../engine/settings.js';
import { showInMonitor } from '../http/monitoring.js';
import type { WorkflowApi } from '../model/api.js';
import { keepClusterWork } from '../model/cluster-work.js';
import type { WorkflowLimits } from '../model/limits.js';
import { storable } from '../store/session.js';
import { WorkflowStore } from '../store/store.js';
import { settingsOf, type WorkflowServiceOptions } from './options.js';
import { Runtime } from './runtime.js';

export type { WorkflowServiceOptions };

/** Less would end transactions that only wait for a busy event loop. */
const LEAST_PATIENCE_MS = 5000;

/** A running service, which keeps instances in its database and hands out their jobs. */
export interface WorkflowService extends WorkflowApi {
  /** The same service, with `name` as the author of its changes in the audit log. */
  readonly as: (name: string) => WorkflowApi;
  readonly limits: WorkflowLimits;
  /** Its pipelines, for `serveMonitor`. */
  readonly runs: readonly RunHandle[];
  /** Resolves once it has closed. Rejects if it closed itself, on an error that is not transient. */
  readonly done: Promise<void>;
  /** Gives its running jobs back for the next service, and rejects pending waits. Returns `done`. */
  readonly close: () => Promise<void>;
}

/** Opens the database, and carries on with the instances that are running in it. */
export async function createWorkflowService<DB>(
  given: WorkflowServiceOptions<DB>,
): Promise<WorkflowService> {
  return openService('createWorkflowService', given as WorkflowServiceOptions);
}

/** The same, with `owner` named in errors. */
export async function openService(
  owner: string,
  options: WorkflowServiceOptions,
): Promise<WorkflowService> {
  const settings = settingsOf(owner, options);
  const { database } = options;
  // Two processes that make one file at once can find it locked.
  const open = () =>
    Promise.resolve(typeof database === 'string' ? openSqlite(database) : database);
  const db = await retrying(open, FOR_A_CALLER);
  let runtime: Runtime | undefined;
  const shutDown = async (): Promise<void> => {
    try {
      await runtime?.close();
    } finally {
      if (typeof database === 'string') await db.destroy();
    }
  };

  try {
    const store = new WorkflowStore(db, Math.max(settings.deadAfterMs, LEAST_PATIENCE_MS));
    const meta = await retrying(() => store.migrate(), FOR_A_CALLER);
    runtime = new Runtime(store, meta, settings, options);
    await runtime.open();
    return serviceOn(runtime, runtime.ending.then(shutDown));
  } catch (error) {
    await shutDown().catch(() => undefined);
    throw error;
  }
}

function serviceOn(runtime: Runtime, done: Promise<void>): WorkflowService {
  const service: WorkflowService = {
    ...apiFor(runtime, SERVICE),
    as(name) {
      checkArgument('as', 'name', name, shortText(200));
      return apiFor(runtime, storable(name));
    },
    limits: runtime.engine.settings.limits,
    runs: runtime.runs,
    done,
    close() {
      runtime.end();
      return done;
    },
  };
  keepClusterWork(service, runtime.cluster);
  showInMonitor(service);
  return service;
}
