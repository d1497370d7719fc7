import { Option, type Command } from 'commander';
import type { Subcommand } from '../../command.js';
import type { ExitCode } from '../../exit.js';
import type { Logger } from '../../logger.js';
import { TOKEN } from '../../workflow/variables.js';

export const DEFAULT_PORT = 7420;

/** An option that the environment can give too. It has no parser, whose error would quote it. */
export const secretOption = (flags: string, help: string, variable: string): Option =>
  new Option(flags, help).env(`SLUICE_WORKFLOW_${variable}`);

export const withClientFlags = (command: Command): Command =>
  command
    .addOption(
      secretOption('--url <url>', `the service; its token goes in ${TOKEN}`, 'URL').default(
        `http://127.0.0.1:${DEFAULT_PORT}`,
      ),
    )
    .option('--json', 'print JSON');

type Performer<Flags> = (args: readonly string[], flags: Flags, log: Logger) => Promise<ExitCode>;

/** Loads a command's code only when it is performed. */
export const lazily =
  <Flags>(load: () => Promise<Performer<Flags>>): Subcommand['perform'] =>
  async (command, log) => {
    const { inCommandsWords } = await import('../../workflow/errors.js');
    const perform = await load();
    return perform(command.args, command.opts() as Flags, log).catch((error: unknown) => {
      throw inCommandsWords(error);
    });
  };
