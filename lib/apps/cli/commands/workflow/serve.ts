import type { Command } from 'commander';
import { LONGEST_DELAY_MS } from '../../../../base/options.js';
import { wholeNumber, type Subcommand } from '../../command.js';
import { TOKEN, TOKENS } from '../../workflow/variables.js';
import { DEFAULT_PORT, lazily, secretOption } from './flags.js';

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
    .addOption(secretOption('--broker <url>', 'a nats:// or redis:// URL', 'BROKER'))
    .option('--broker-name <name>', 'keeps this database and its workers apart from others there')
    .option('--beat-ms <ms>', 'the time between signs of life; 2000 by default', ms);

export const serve: Subcommand = {
  declare: (parent) =>
    withWorkerFlags(
      parent
        .command('serve')
        .description('run a service, with its HTTP API and web page')
        .argument('[file...]', 'workflows to register, as JSON or YAML')
        .addOption(
          secretOption(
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
      .addOption(
        secretOption('--alert-webhook <url>', 'gets a POST for each alert', 'ALERT_WEBHOOK'),
      )
      .option('--stuck-after-ms <ms>', 'alert when an instance has no event for so long', count)
      .optionsGroup('Limits:')
      .option('--max-payload-bytes <n>', 'of an input, an event or a result', count)
      .option('--max-fan-out <n>', 'the events of one attempt', count)
      .option('--max-join-bytes <n>', "of a join's input", count),
  perform: lazily(async () => (await import('../../workflow/serve.js')).serve),
};

export const worker: Subcommand = {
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
  perform: lazily(async () => (await import('../../workflow/worker.js')).work),
};
