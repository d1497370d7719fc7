#!/usr/bin/env node
import { Console } from 'node:console';
import { setFlagsFromString } from 'node:v8';
import { CommanderError } from 'commander';
import { exit, ExitCode, reportError } from './command/exit.js';
import { execute } from './program.js';
import { Logger } from './terminal/logger.js';

const log = new Logger();

// A job keeps little and discards much, and V8 would let that grow to four times what is kept.
setFlagsFromString('--heap-growing-percent=100');
// Stdout is for data, whatever a user's module prints.
globalThis.console = new Console(process.stderr);
// A reader may leave at any time, as `head` does. A writer of data hears of it from its own write.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

// Code 0 says that every job is done, which a module that ends the process cannot know.
function onEarlyExit(code: number): void {
  if (code !== 0) return;
  log.critical('A module called process.exit() before the jobs were done.');
  process.exitCode = ExitCode.failed;
}
process.on('exit', onEarlyExit);

function end(code: ExitCode): Promise<never> {
  process.off('exit', onEarlyExit);
  return exit(code);
}

const fail = (error: unknown): Promise<never> =>
  end(error instanceof CommanderError ? usageCode(error) : reportError(log, error));

/** Commander has already printed its message, or the help that was asked for. */
const usageCode = ({ exitCode }: CommanderError): ExitCode =>
  exitCode === 0 ? ExitCode.done : ExitCode.misused;

process.on('uncaughtException', (error) => void fail(error));
process.once('beforeExit', () => {
  void fail(new Error('A step is waiting for a promise that nothing is left to settle.'));
});

void execute(process.argv.slice(2), log).then(end, fail);
