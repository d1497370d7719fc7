import { randomUUID } from 'node:crypto';
import { closeSync, openSync, unlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { bootstrap, sendTo, spawnChild } from '../../base/child/spawn.js';
import { cursorInFile, cursorInMemory, type Cursor } from './cursor.js';

/** A thread or a process, as the pool sees it. */
export interface Remote {
  readonly cursor: Cursor;
  send(message: Uint8Array): void;
  kill(): void;
}

interface RemoteEvents {
  message(message: unknown): void;
  /** Called once, after the last message. The cursor can be read until this returns. */
  exit(how: string, cause: unknown): void;
}

export type Launch = (events: RemoteEvents) => Remote;

const ENTRY = '#worker';

export const launchThread: Launch = (events) => {
  const memory = new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT);
  const thread = new Worker(bootstrap(ENTRY), { eval: true, workerData: memory });
  let cause: unknown;
  thread.on('message', events.message.bind(events));
  thread.on('error', (error) => (cause = error));
  thread.on('exit', (code) => {
    events.exit(`exit code ${code}`, cause);
  });
  return {
    cursor: cursorInMemory(memory),
    send(message) {
      thread.postMessage(message);
    },
    kill: () => void thread.terminate(),
  };
};

export const launchProcess: Launch = (events) => {
  const path = join(tmpdir(), `rx-sluice-${randomUUID()}`);
  const file = openSync(path, 'wx+', 0o600);
  unlinkSync(path);
  const child = spawnChild(ENTRY, { files: [file], serialization: 'advanced' });
  let cause: unknown;
  child.on('message', events.message.bind(events));
  child.on('error', (error) => (cause = error));
  child.on('close', (code, signal) => {
    events.exit(signal ?? `exit code ${String(code)}`, cause);
    closeSync(file);
  });
  return {
    cursor: cursorInFile(file),
    send: sendTo.bind(undefined, child),
    kill: () => child.kill('SIGKILL'),
  };
};
