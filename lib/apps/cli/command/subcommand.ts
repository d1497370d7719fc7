import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Logger } from '../terminal/logger.js';
import type { ExitCode } from './exit.js';

/** One of `sluice`'s commands. Each is listed in program.ts. */
export interface Subcommand {
  /** Adds the command, with its arguments and options, and gives it back. */
  declare(program: Command): Command;
  perform(command: Command, log: Logger): Promise<ExitCode>;
}

export const dirOption = (): Option =>
  new Option('--dir <folder>', 'the project in which names are looked up').default('.');

/** A parser for an option's value. */
export const wholeNumber =
  (most: number, least = 1) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It takes a whole number from ${least} to ${most}.`);
  };

/** A token that was read from a file into a variable tends to end in a line break. */
export const tokenIn = (variable: string): string | undefined =>
  process.env[variable]?.trim() || undefined;
