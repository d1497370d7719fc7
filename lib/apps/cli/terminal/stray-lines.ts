import { Console } from 'node:console';
import { Writable } from 'node:stream';
import type { Level, Logger } from './logger.js';

/** Puts what a module prints with `console`, and Node's warnings, into the log, which so stays JSON. */
export function logStrayLines(log: Logger): void {
  const streamAt = (level: Level): Writable =>
    new Writable({
      write(text: Buffer, _, done) {
        log.plain(String(text).trimEnd(), level);
        done();
      },
    });
  globalThis.console = new Console(streamAt('info'), streamAt('error'));
  process.removeAllListeners('warning').on('warning', ({ name, message }) => {
    log.warn(`${name}: ${message}`);
  });
}
