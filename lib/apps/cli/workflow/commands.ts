// This file only declares. A command's code is loaded when it is performed, so that `sluice run`
// starts no slower for it.
import { Option, type Command } from 'commander';
import { LONGEST_DELAY_MS } from '../../../base/options.js';
import type { ExitCode } from '../command/exit.js';
import { wholeNumber, type Subcommand } from '../command/subcommand.js';
import type { Logger } from '../terminal/logger.js';
import { TOKEN, TOKENS } from './variables.js';

const DEFAULT_PORT = 7420;

/** An option that the environment can give too. It has no parser, whose error would quote it. */
const envOption = (flags: string, help: string, variable: string): Option =>
  new Option(flags, help).env(`SLUICE_WORKFLOW_${variable}`);

const withClientFlags = (command: Command): Command =>
  command
    .addOption(
      envOption('--url <url>', `the service; its token goes in ${TOKEN}`, 'URL').default(
        `http://127.0.0.1:${DEFAULT_PORT}`,
      ),
    )
    .option('--json', 'print JSON');

type Performer<Flags> = (args: readonly string[], flags: Flags, log: Logger) => Promise<ExitCode>;

/** Loads a command's code only when it is performed. */
const lazily =
  <Flags>(load: () => Promise<Performer<Flags>>): Subcommand['perform'] =>
  async (command, log) => {
    const { inCommandsWords } = await import('./errors.js');
    const perform = await load();
    return perform(command.args, command.opts() as Flags, log).catch((error: unknown) => {
      throw inCommandsWords(error);
    });
  };

/** The service and the worker know their own bounds. */
const count = wholeNumber(Number.MAX_SAFE_INTEGER);
const ms = wholeNumber(LONGEST_DELAY_MS);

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

const serve: Subcommand = {
  declare: (parent) =>
    withWorkerFlags(
      parent
        .command('serve')
        .description('run a service, with its HTTP API and web page')
        .argument('[file...]', 'workflows to register, as JSON or YAML')
        .addOption(
          envOption(
            '--database <where>',
            'a SQLite file, or a postgres:// URL',
            'DATABASE',
          ).default('workflows.db'),
        )
        .option('--port <port>', '0 takes any free one', wholeNumber(65_535, 0), DEFAULT_PORT)
        .option('--host <host>', `any but loopback needs ${TOKEN} or ${TOKENS}`),
    )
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
      .option('--max-join-bytes <n>', "of a join's input", count),
  perform: lazily(async () => (await import('./serve.js')).serve),
};

const worker: Subcommand = {
  declare: (parent) =>
    withWorkerFlags(
      parent
        .command('worker')
        .description("run a service's jobs, which come through a broker")
        .option(
          '--drain-timeout-ms <ms>',
          'how long running jobs may finish after a signal; 0 by default',
          wholeNumber(LONGEST_DELAY_MS, 0),
        ),
    ),
  perform: lazily(async () => (await import('./worker.js')).work),
};

const definitions = () => import('./definitions.js');
const FILES = ['<file...>', 'workflows, as JSON or YAML'] as const;

const validate: Subcommand = {
  declare: (parent) =>
    parent
      .command('validate')
      .description('list every mistake in workflows, without a service')
      .argument(...FILES),
  perform: lazily(async () => (await definitions()).validate),
};

const register: Subcommand = {
  declare: (parent) =>
    withClientFlags(
      parent
        .command('register')
        .description('give workflows to a service; a changed one becomes a new version')
        .argument(...FILES),
    ),
  perform: lazily(async () => (await definitions()).register),
};

const instances = () => import('./instances.js');

const withWaitFlags = (command: Command): Command =>
  withClientFlags(command)
    .option('--wait', 'wait for the end, and tell the outcome by the exit code')
    .addOption(
      new Option(
        '--results <vertex>',
        "wait, and print the vertex's results as JSON Lines",
      ).implies({
        wait: true,
      }),
    );

const start: Subcommand = {
  declare: (parent) =>
    withWaitFlags(
      parent
        .command('start')
        .description('start an instance, and print its id')
        .argument('<workflow>', "a name, or a version's id")
        .addOption(
          new Option('--input <json>', 'the input; null by default').conflicts('inputFile'),
        )
        .option('--input-file <path>', 'a file of JSON with the input, or - for stdin')
        .option('--idempotency-key <key>', 'a second start with this key gives the same instance'),
    ),
  perform: lazily(async () => (await instances()).start),
};

const status: Subcommand = {
  declare: (parent) =>
    withWaitFlags(
      parent
        .command('status')
        .description('show an instance, or list the latest')
        .argument('[instance]', 'an id')
        .option('--workflow <name>', "list only this workflow's")
        .option('--status <status>', 'list only those running, succeeded, failed or cancelled')
        .option('--limit <n>', 'list this many; 20 by default', wholeNumber(1000)),
    ),
  perform: lazily(async () => (await instances()).status),
};

const cancel: Subcommand = {
  declare: (parent) =>
    withClientFlags(
      parent.command('cancel').description('stop an instance').argument('<instance>', 'an id'),
    ),
  perform: lazily(async () => (await instances()).cancel),
};

const retry: Subcommand = {
  declare: (parent) =>
    withWaitFlags(
      parent
        .command('retry')
        .description('carry on with a failed instance, from its failed jobs')
        .argument('<instance>', 'an id'),
    ),
  perform: lazily(async () => (await instances()).retry),
};

const actor: Subcommand = {
  declare: (parent) =>
    parent
      .command('actor')
      .description('run one attempt of a job, in the container of a Kubernetes Job')
      .addOption(envOption('--actors <module>', 'exports the actors', 'ACTORS'))
      .addOption(
        envOption('--jobs-dir <folder>', 'the project that has the job files', 'JOBS_DIR'),
      ),
  perform: async (command, log) => (await import('./actor.js')).act(command.opts(), log),
};

export const WORKFLOW_COMMANDS: readonly Subcommand[] = [
  ...[serve, worker],
  ...[validate, register],
  ...[start, status, cancel, retry],
  actor,
];
