import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { checkArgument, type Rule } from '../../base/options.js';

/** What a sink needs of a Node stream, such as `process.stdout` or an HTTP response. */
export interface OutputStream {
  write(chunk: Uint8Array, callback: (error?: Error | null) => void): unknown;
  on(event: 'error' | 'close', listener: (error?: Error) => void): unknown;
  off(event: 'error' | 'close', listener: (error?: Error) => void): unknown;
}

/** A path, a `file:` URL, or a writable stream, which stays open and stays yours. */
export type FileTarget = string | URL | OutputStream;

/** Where bytes go. A write resolves only when all of it would outlive the process. */
export interface Output {
  /** Whether anything stands before the next write. */
  open(): Promise<boolean>;
  write(bytes: Uint8Array): Promise<void>;
  /** It may be opened again, and then adds to what it has written. */
  close(): Promise<void>;
}

export const pathRule: Rule = {
  takes: 'a path or a file: URL',
  accepts: (path) =>
    path instanceof URL ? path.protocol === 'file:' : typeof path === 'string' && path !== '',
};

const targetRule: Rule = {
  takes: 'a path, a file: URL or a writable Node stream',
  accepts: (target) => {
    const { write, on } = (target ?? {}) as Partial<OutputStream>;
    return pathRule.accepts(target) || (typeof write === 'function' && typeof on === 'function');
  },
};

export const pathOf = (path: string | URL): string =>
  resolve(path instanceof URL ? fileURLToPath(path) : path);

/** Checks a target, and gives its stream or its absolute path. */
export function placeOf(kind: string, target: FileTarget): string | OutputStream {
  checkArgument(kind, 'target', target, targetRule);
  return typeof target === 'string' || target instanceof URL ? pathOf(target) : target;
}
