// This file only declares. A command's code is loaded when it is performed, so that `sluice run`
// starts no slower for it.
import { InvalidArgumentError, Option, type Command } from 'commander';
import { LONGEST_DELAY_MS } from '../../../base/options.js';
import { portNumber, wholeNumber, type AddCommand, type Perform } from '../command/subcommand.js';
import { TOKEN, TOKENS } from './variables.js';

const DEFAULT_PORT = 7420;
const FILES = ['<file...>', 'workflows, as JSON or YAML'] as const;
const INSTANCE = ['<instance>', 'an id, or its first 8 characters'] as const;

/** The service and the worker know their own upper bounds. */
const count = wholeNumber(Number.MAX_SAFE_INTEGER);
const ms = wholeNumber(LONGEST_DELAY_MS);

const UNITS: Partial<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** In milliseconds. A number alone is refused, since a wrong guess at its unit would delete too much. */
function age(text: string): number {
  const [, amount, unit = ''] = /^(\d{1,9})([a-z])$/.exec(text) ?? [];
  const unitMs = UNITS[unit];
  if (unitMs !== undefined) return Number(amount) * unitMs;
  throw new InvalidArgumentError('It takes a whole number and s, m, h or d, as in 30d.');
}

/** An option that the environment can give too. It has no parser, whose error would quote it. */
const envOption = (flags: string, help: string, variable: string): Option =>
  new Option(flags, help).env(`SLUICE_WORKFLOW_${variable}`);

function lazily<Flags>(load: () => Promise<Perform<Flags>>): Perform<Flags> {
  return async (args, flags, log) => {
    const { withExitCode } = await import('./client.js');
    const perform = await load();
    return perform(args, flags, log).catch((error: unknown) => {
      throw withExitCode(error);
    });
  };
}

const serve = lazily(async () => (await import('./serve.js')).serve);
const work = lazily(async () => (await import('./serve.js')).work);
const validate = lazily(async () => (await import('./definitions.js')).validate);
const register = lazily(async () => (await import('./definitions.js')).register);
const start = lazily(async () => (await import('./instances.js')).start);
const status = lazily(async () => (await import('./instances.js')).status);
const cancel = lazily(async () => (await import('./instances.js')).cancel);
const retry = lazily(async () => (await import('./instances.js')).retry);
const logs = lazily(async () => (await import('./instances.js')).logs);
const prune = lazily(async () => (await import('./instances.js')).prune);
const act: Perform<object> = async (_, flags, log) => (await import('./actor.js')).act(flags, log);

export function addWorkflowCommands(add: AddCommand): void {
  const database = envOption(
    '--database <where>',
    'a SQLite file, or a postgres:// URL',
    'DATABASE',
  );
  const service = add('serve', 'run a service, with its HTTP API and web page', serve)
    .argument('[file...]', 'workflows to register, as JSON or YAML')
    .addOption(database.default('workflows.db'))
    .option('--retention <age>', 'prune instances that ended so long ago, such as 30d', age)
    .option('--port <port>', '0 takes any free one', portNumber, DEFAULT_PORT)
    .option('--host <host>', `any but loopback needs ${TOKEN} or ${TOKENS}`);
  withWorkerFlags(service)
    .option('--dead-after-ms <ms>', 'the silence that a worker is given; 30000 by default', ms)
    .optionsGroup('Kubernetes:')
    .option('--kubeconfig <file>', 'the cluster on which vertices with an image run')
    .option('--context <name>', "one of the kubeconfig's contexts")
    .option('--in-cluster', "use this pod's service account instead")
    .option('--namespace <name>', 'where the Jobs go')
    .option('--service-url <url>', 'how a container reaches this service')
    .optionsGroup('Alerts:')
    .addOption(envOption('--alert-webhook <url>', 'gets a POST for each alert', 'ALERT_WEBHOOK'))
    .option('--stuck-after-ms <ms>', 'alert when an instance has no event for so long', count)
    .optionsGroup('Limits:')
    .option('--max-payload-bytes <n>', 'of an input, an event or a result', count)
    .option('--max-fan-out <n>', 'the events of one attempt', count)
    .option('--max-join-bytes <n>', "of a join's input", count);

  const worker = add('worker', "run a service's jobs, which come through a broker", work).option(
    '--drain-timeout-ms <ms>',
    'how long running jobs may finish after a signal; 0 by default',
    wholeNumber(LONGEST_DELAY_MS, 0),
  );
  worker
    .option('--port <port>', 'serve /healthz and /readyz; 0 takes any free one', portNumber)
    .option('--host <host>', 'where to serve them; 127.0.0.1 by default');
  withWorkerFlags(worker);

  add('validate', 'list every mistake in workflows, without a service', validate).argument(
    ...FILES,
  );

  withClientFlags(
    add(
      'register',
      'give workflows to a service; a changed one becomes a new version',
      register,
    ).argument(...FILES),
  );

  withWaitFlags(
    add('start', 'start an instance, and print its id', start)
      .argument('<workflow>', "a name, or a version's id")
      .addOption(new Option('--input <json>', 'the input; null by default').conflicts('inputFile'))
      .option('--input-file <path>', 'a file of JSON with the input, or - for stdin')
      .option('--idempotency-key <key>', 'a second start with this key gives the same instance'),
  );

  withWaitFlags(
    add('status', 'show an instance, or list the latest', status)
      .argument('[instance]', INSTANCE[1])
      .option('--workflow <name>', "list only this workflow's")
      .option('--status <status>', 'list only those running, succeeded, failed or cancelled')
      .option('--limit <n>', 'list this many; 20 by default', wholeNumber(1000)),
  );

  withClientFlags(add('cancel', 'stop an instance', cancel).argument(...INSTANCE));

  withWaitFlags(
    add('retry', 'carry on with a failed instance, from its failed jobs', retry).argument(
      ...INSTANCE,
    ),
  );

  withClientFlags(add('logs', 'print what a job has logged', logs).argument('<job>', 'an id'));

  withClientFlags(
    add('prune', 'delete ended instances, with their jobs, logs and audit entries', prune)
      .requiredOption('--older-than <age>', 'those that ended so long ago, such as 30d', age)
      .option('--workflow <name>', "only this workflow's")
      .option('--status <status>', 'only those succeeded, failed or cancelled')
      .option('--dry-run', 'count them, and delete nothing'),
  );

  add('actor', 'run one attempt of a job, in the container of a Kubernetes Job', act)
    .addOption(envOption('--actors <module>', 'exports the actors', 'ACTORS'))
    .addOption(envOption('--jobs-dir <folder>', 'the project that has the job files', 'JOBS_DIR'));
}

const withWorkerFlags = (command: Command): Command =>
  command
    .optionsGroup('Running jobs:')
    .option('--actors <module>', 'a JavaScript or TypeScript file that exports the actors')
    .option('--jobs-dir <folder>', 'the project whose job files can be vertices')
    .option('--concurrency <n>', 'the most jobs at once; 64 by default', count)
    .option('--cpu <cores>', "what running jobs may declare in all; the machine's by default")
    .option('--memory <size>', 'the same for memory, such as 8Gi')
    .option('--gpu <n>', 'the same for GPUs', wholeNumber(1_000_000, 0))
    .optionsGroup('Several machines:')
    .addOption(envOption('--broker <url>', 'a nats:// or redis:// URL', 'BROKER'))
    .option('--broker-name <name>', 'keeps this database and its workers apart from others there')
    .option('--beat-ms <ms>', 'the time between signs of life; 2000 by default', ms);

function withClientFlags(command: Command): Command {
  const url = envOption('--url <url>', `the service; its token goes in ${TOKEN}`, 'URL');
  return command
    .addOption(url.default(`http://127.0.0.1:${DEFAULT_PORT}`))
    .option('--json', 'print JSON');
}

function withWaitFlags(command: Command): Command {
  const results = new Option(
    '--results <vertex>',
    "wait, and print the vertex's results as JSON Lines",
  );
  return withClientFlags(command)
    .option('--wait', 'wait for the end, and tell the outcome by the exit code')
    .addOption(results.implies({ wait: true }));
}
