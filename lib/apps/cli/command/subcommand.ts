import { InvalidArgumentError, type Command } from 'commander';
import type { Logger } from '../terminal/logger.js';
import type { ExitCode } from './exit.js';

export type Perform<Flags> = (
  args: readonly string[],
  flags: Flags,
  log: Logger,
) => Promise<ExitCode>;

/** Adds one of `sluice`'s commands, and gives it back to declare its arguments and flags. */
export type AddCommand = <Flags>(
  name: string,
  description: string,
  perform: Perform<Flags>,
) => Command;

/** A parser for an option's value. */
export const wholeNumber =
  (most: number, least = 1) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It takes a whole number from ${least} to ${most}.`);
  };

export const portNumber = wholeNumber(65_535, 0);

/** A token that was read from a file into a variable tends to end in a line break. */
export const tokenIn = (variable: string): string | undefined =>
  process.env[variable]?.trim() || undefined;
