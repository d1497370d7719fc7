import { Command, InvalidArgumentError, Option } from 'commander';
import { ExitCode } from './command/exit.js';
import { packageVersion } from './command/manifest.js';
import type { Subcommand } from './command/subcommand.js';
import { init } from './job/init.js';
import { preview } from './job/preview.js';
import { run } from './job/run.js';
import { tune } from './job/tune.js';
import { validate } from './job/validate.js';
import { LEVELS, type Level, type Logger } from './terminal/logger.js';
import { WORKFLOW_COMMANDS } from './workflow/commands.js';

const SUBCOMMANDS: readonly Subcommand[] = [init, run, validate, preview, tune];
const LEVEL_NAMES = LEVELS.join(', ').toUpperCase();

function parseLevel(text: string): Level {
  const level = LEVELS.find((name) => name === text.toLowerCase());
  if (!level) throw new InvalidArgumentError(`The levels are ${LEVEL_NAMES}.`);
  return level;
}

/** DataYoga's alias has one dash, which Commander keeps for single letters. */
const withoutAlias = (arg: string): string => arg.replace(/^--?log-level(?==|$)/, '--loglevel');

/** Carries out a command line. */
export async function execute(args: readonly string[], log: Logger): Promise<ExitCode> {
  let code: ExitCode = ExitCode.done;
  const program = new Command('sluice')
    .description('Runs pipelines that are written as YAML job files, and workflows.')
    .version(packageVersion(), '-V, --version', 'print the version')
    .helpOption('-h, --help', 'print this help')
    .helpCommand('help [command]', "print a command's help")
    .addOption(
      new Option('--loglevel <level>', LEVEL_NAMES).argParser(parseLevel).default('info', 'INFO'),
    )
    .configureHelp({ showGlobalOptions: true })
    .exitOverride()
    .hook('preAction', () => {
      log.level = program.opts<{ loglevel: Level }>().loglevel;
    });
  function add(parent: Command, subcommands: readonly Subcommand[]): void {
    for (const subcommand of subcommands) {
      const command = subcommand.declare(parent);
      command.action(async () => {
        code = await subcommand.perform(command, log);
      });
    }
  }
  add(program, SUBCOMMANDS);
  add(
    program.command('workflow').description('serve, start and watch workflows'),
    WORKFLOW_COMMANDS,
  );
  await program.parseAsync(args.map(withoutAlias), { from: 'user' });
  return code;
}
