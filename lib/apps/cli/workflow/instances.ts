import { messageOf } from '../../../base/errors.js';
import { describe } from '../../../base/options.js';
import {
  parsePayload,
  type Instance,
  type InstanceQuery,
  type PruneOptions,
  type WorkflowApi,
} from '../../workflow/index.js';
import { ExitCode, UsageError } from '../command/exit.js';
import type { Perform } from '../command/subcommand.js';
import type { Logger } from '../terminal/logger.js';
import { grouped } from '../terminal/text.js';
import { clientFor, type ClientFlags } from './client.js';
import {
  print,
  printFailedJobs,
  printHoldups,
  printInstance,
  printInstances,
  printJson,
  printLogs,
} from './print.js';
import { readFileOrStdin } from './read-text.js';

interface WaitFlags extends ClientFlags {
  readonly wait?: boolean;
  readonly results?: string;
}

interface StartFlags extends WaitFlags {
  readonly input?: string;
  readonly inputFile?: string;
  readonly idempotencyKey?: string;
}

/** The service has its own limit, which is lower. */
const MOST_INPUT_BYTES = 256_000_000;
const FAILED_JOBS_SHOWN = 5;
const LINES_SHOWN = 10;

interface PruneFlags extends ClientFlags, Pick<PruneOptions, 'workflow' | 'status' | 'dryRun'> {
  readonly olderThan: number;
}

export const start: Perform<StartFlags> = async ([name = ''], flags, log) => {
  const client = clientFor(flags);
  const { idempotencyKey, results } = flags;
  const input = await inputOf(flags);
  if (results !== undefined) checkVertex(results, (await client.workflow(name)).definition);
  const instance = await client.start(name, input, { idempotencyKey });
  if (flags.wait) log.info(`Started ${instance.id}. It goes on if this command is stopped.`);
  if (flags.wait || flags.json) return conclude(client, instance, flags, log);
  print(instance.id);
  return ExitCode.done;
};

export const status: Perform<WaitFlags & InstanceQuery> = async ([id], flags, log) => {
  const client = clientFor(flags);
  const { workflow, status, limit } = flags;
  if (id !== undefined) {
    if ((workflow ?? status ?? limit) === undefined) {
      return conclude(client, await client.status(id), flags, log);
    }
    throw new UsageError(
      '--workflow, --status and --limit are for the list. Give no id with them.',
    );
  }
  if (flags.wait) throw new UsageError('Give the id of the instance to wait for.');
  const { items } = await client.instances({ workflow, status, limit: limit ?? 20 });
  if (flags.json) items.forEach(printJson);
  else printInstances(items);
  return ExitCode.done;
};

const change =
  (action: 'cancel' | 'retry'): Perform<WaitFlags> =>
  async ([id = ''], flags, log) => {
    const client = clientFor(flags);
    if (flags.results !== undefined) checkVertex(flags.results, await client.status(id));
    return conclude(client, await client[action](id), flags, log);
  };

export const cancel = change('cancel');
export const retry = change('retry');

export const logs: Perform<ClientFlags> = async ([id = ''], flags, log) => {
  const attempts = await clientFor(flags).logs(id);
  if (flags.json) attempts.forEach(printJson);
  else if (attempts.length === 0) log.info(`${id} has logged nothing.`);
  else printLogs(attempts);
  return ExitCode.done;
};

export const prune: Perform<PruneFlags> = async (_, flags) => {
  const { olderThan: olderThanMs, workflow, status, dryRun } = flags;
  const pruned = await clientFor(flags).prune({ olderThanMs, workflow, status, dryRun });
  const what = `${grouped(pruned.instances)} instance${pruned.instances === 1 ? '' : 's'}`;
  if (flags.json) printJson(pruned);
  else print(`${dryRun ? 'Would delete' : 'Deleted'} ${what}.`);
  return ExitCode.done;
};

async function inputOf({ input, inputFile }: StartFlags): Promise<unknown> {
  const text = inputFile === undefined ? input : await readFileOrStdin(inputFile, MOST_INPUT_BYTES);
  try {
    return text === undefined ? null : parsePayload(text);
  } catch (error) {
    if (inputFile !== undefined) throw new UsageError(`--input-file: ${messageOf(error)}`);
    const hint = /^\s*[[{"]/.test(text ?? '') ? '' : ` Text has its own quotes: '"like this"'.`;
    throw new UsageError(`--input: ${messageOf(error)}${hint}`);
  }
}

/** Before anything is changed, and not after hours of waiting. */
function checkVertex(name: string, { vertices }: { readonly vertices: object }): void {
  if (Object.hasOwn(vertices, name)) return;
  const known = Object.keys(vertices).join(', ');
  throw new UsageError(`--results: there is no vertex ${describe(name)}. There are: ${known}.`);
}

async function showFailedJobs(client: WorkflowApi, id: string): Promise<void> {
  const { items } = await client.jobs(id, { status: 'failed', limit: FAILED_JOBS_SHOWN });
  printFailedJobs(await Promise.all(items.map((job) => client.job(job.id))));
  const [first] = items;
  const latest = first && (await client.logs(first.id)).at(-1);
  if (!first || !latest) return;
  const lines = latest.lines.slice(-LINES_SHOWN);
  print(`The end of \`sluice workflow logs ${first.id}\`:`);
  printLogs([{ ...latest, lines, dropped: 0 }]);
}

/** Waits if asked to, and prints the instance or its results. */
async function conclude(
  client: WorkflowApi,
  known: Instance,
  { wait, results, json }: WaitFlags,
  log: Logger,
): Promise<ExitCode> {
  if (results !== undefined) checkVertex(results, known);
  const instance = wait && known.status === 'running' ? await client.wait(known.id) : known;
  const { id, status, error } = instance;
  if (results === undefined && json) printJson(instance);
  else if (results === undefined) {
    printInstance(instance);
    if (status === 'failed') await showFailedJobs(client, id);
    if (status !== 'succeeded') printHoldups(await client.holdups(id));
  } else if (status === 'succeeded') (await client.results(id, results)).forEach(printJson);
  else log.critical(status === 'failed' ? `${id} failed: ${error ?? ''}` : `${id} was cancelled.`);
  if (!wait || status === 'succeeded') return ExitCode.done;
  return status === 'cancelled' ? ExitCode.cancelled : ExitCode.failed;
}
