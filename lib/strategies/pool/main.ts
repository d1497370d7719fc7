// Where a worker begins, in a thread or in a process.
import { parentPort, workerData, type MessagePort } from 'node:worker_threads';
import { dieWithParent } from '../../base/child/lifeline.js';
import { cursorInFile, cursorInMemory } from './cursor.js';
import { load } from './load.js';
import { CURSOR_FD } from './protocol.js';
import { Server, type Surroundings } from './serve.js';

function inThread(port: MessagePort): Surroundings {
  return {
    load,
    cursor: cursorInMemory(workerData as SharedArrayBuffer),
    send(message) {
      port.postMessage(message);
    },
    sendAndExit(message) {
      port.postMessage(message);
      process.exit();
    },
  };
}

function inProcess(): Surroundings {
  dieWithParent('process');
  return {
    load,
    cursor: cursorInFile(CURSOR_FD),
    send: (message) => process.send?.(message, () => undefined),
    sendAndExit: (message) => process.send?.(message, () => process.exit()),
  };
}

const server = new Server(parentPort ? inThread(parentPort) : inProcess());
(parentPort ?? process).on('message', (message: Uint8Array) => void server.obey(message));
