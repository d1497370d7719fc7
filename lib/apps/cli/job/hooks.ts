import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { withDeadline } from '../../../base/deadline.js';
import { messageOf } from '../../../base/errors.js';
import type { RunEvent } from '../../../base/events.js';
import { importModule } from '../../../base/import-module.js';
import { callable, checkArgument } from '../../../base/options.js';
import { reasonOf } from '../../../base/reason.js';
import { runRules } from '../../../kernel/flow/run-options.js';
import { LOGS_EVENTS, type JobRunOptions } from '../../job/index.js';
import { UsageError } from '../command/exit.js';
import type { Logger } from '../terminal/logger.js';
import { logEvent } from './event-lines.js';

/** A collector that is away must not keep the command from ending. */
const SHUTDOWN_MS = 10_000;

const rules = { tracer: runRules.tracer, onEvent: runRules.onEvent, shutdown: callable };

/** What the module of `--hooks` may export. */
interface Exports extends Pick<JobRunOptions, 'tracer' | 'onEvent'> {
  readonly shutdown?: () => unknown;
}

interface Hooks {
  readonly options: JobRunOptions & { readonly [LOGS_EVENTS]?: true };
  /** Lets the module send what it still holds. It never fails. */
  readonly close: () => Promise<void>;
}

async function exportsOf(path: string): Promise<Exports> {
  const file = resolve(path);
  if (!existsSync(file)) throw new UsageError(`--hooks: there is no file ${file}.`);
  const namespace = (await importModule(pathToFileURL(file).href).catch((error: unknown) => {
    throw new UsageError(`--hooks: ${path} failed to load: ${reasonOf(error)}`);
  })) as { default?: object };
  // The exports of a CommonJS module are the default export of its namespace.
  const all: Record<string, unknown> = { ...namespace.default, ...namespace };
  const given = Object.entries(rules).filter(([name]) => all[name] !== undefined);
  if (given.length === 0) {
    throw new UsageError(`--hooks: ${path} exports none of tracer, onEvent and shutdown.`);
  }
  try {
    for (const [name, rule] of given) checkArgument('--hooks', name, all[name], rule);
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
  return all;
}

/** Sends the jobs' events to a JSON log, and those and their spans to the user's module. */
export async function loadHooks(path: string | undefined, log: Logger): Promise<Hooks> {
  const { tracer, onEvent, shutdown } = path === undefined ? {} : await exportsOf(path);
  const toBoth = (event: RunEvent): unknown => {
    logEvent(log, event);
    return onEvent?.(event);
  };
  return {
    options: log.isJson ? { tracer, onEvent: toBoth, [LOGS_EVENTS]: true } : { tracer, onEvent },
    async close() {
      if (!shutdown) return;
      try {
        await withDeadline(async () => await shutdown(), { timeoutMs: SHUTDOWN_MS });
      } catch (error) {
        log.error(`The shutdown of --hooks failed: ${reasonOf(error)}`);
      }
    },
  };
}
