import { spawn, type ChildProcess, type SerializationType } from 'node:child_process';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

interface ChildOptions {
  /** Open files, which the child finds after its lifeline. */
  readonly files?: readonly number[];
  readonly serialization?: SerializationType;
  /** Where its stdout and stderr go. To this process's own by default. */
  readonly output?: 'inherit' | 'pipe';
}

/**
 * Code that runs `entry`, one of the package's `imports`. It is code and not a file, since a child
 * inherits Node's flags, and `--input-type` forbids a file.
 */
export function bootstrap(entry: string): string {
  const main = pathToFileURL(createRequire(import.meta.url).resolve(entry));
  return `import(${JSON.stringify(main)})`;
}

/** Runs `entry` in a process with a message channel and a lifeline. */
export function spawnChild(entry: string, options: ChildOptions = {}): ChildProcess {
  const { files = [], serialization, output = 'inherit' } = options;
  return spawn(process.execPath, [...process.execArgv, '--eval', bootstrap(entry)], {
    stdio: ['ignore', output, output, 'ipc', 'pipe', ...files],
    serialization,
    // Out of the terminal's process group, so that Ctrl-C leaves it to finish a drain.
    detached: true,
    windowsHide: true,
  });
}

/** A message can fail only because the child has gone, which its `close` event reports. */
export function sendTo(child: ChildProcess, message: object | string): void {
  if (child.connected) child.send(message, () => undefined);
}
