import { Option, type Command } from 'commander';
import { wholeNumber, type Subcommand } from '../../command.js';
import { lazily, withClientFlags } from './flags.js';

const code = () => import('../../workflow/instances.js');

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

export const start: Subcommand = {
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
  perform: lazily(async () => (await code()).start),
};

export const status: Subcommand = {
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
  perform: lazily(async () => (await code()).status),
};

export const cancel: Subcommand = {
  declare: (parent) =>
    withClientFlags(
      parent.command('cancel').description('stop an instance').argument('<instance>', 'an id'),
    ),
  perform: lazily(async () => (await code()).cancel),
};

export const retry: Subcommand = {
  declare: (parent) =>
    withWaitFlags(
      parent
        .command('retry')
        .description('carry on with a failed instance, from its failed jobs')
        .argument('<instance>', 'an id'),
    ),
  perform: lazily(async () => (await code()).retry),
};
