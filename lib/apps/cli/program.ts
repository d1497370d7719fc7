import { Command, InvalidArgumentError, Option } from 'commander';
import { ExitCode } from './command/exit.js';
import { packageVersion } from './command/manifest.js';
import type { AddCommand } from './command/subcommand.js';
import { addJobCommands } from './job/commands.js';
import { FORMATS, LEVELS, type Level, type Logger, type LogSettings } from './terminal/logger.js';
import { logStrayLines } from './terminal/stray-lines.js';
import { addWorkflowCommands } from './workflow/commands.js';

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
    .addOption(
      new Option('--log-format <format>', 'json is one object a line')
        .choices(FORMATS)
        .default('text'),
    )
    .configureHelp({ showGlobalOptions: true })
    .exitOverride()
    .hook('preAction', () => {
      const flags = program.opts<{ loglevel: Level; logFormat: LogSettings['format'] }>();
      log.settings.level = flags.loglevel;
      log.settings.format = flags.logFormat;
      if (log.isJson) logStrayLines(log);
    });
  const under =
    (parent: Command): AddCommand =>
    (name, description, perform) => {
      const command = parent.command(name).description(description);
      return command.action(async () => {
        code = await perform(command.args, command.opts<never>(), log);
      });
    };
  addJobCommands(under(program));
  addWorkflowCommands(
    under(program.command('workflow').description('serve, start and watch workflows')),
  );
  await program.parseAsync(args.map(withoutAlias), { from: 'user' });
  return code;
}
