import { Worker } from 'node:worker_threads';

/** A pipe to which nothing is written. It closes when the parent ends, however it ends. */
const LIFELINE_FD = 4;

/** Kills this process, which `spawnChild` made, or its whole group, once its parent has gone. */
export function dieWithParent(victim: 'process' | 'group'): void {
  const pid = victim === 'group' && process.platform !== 'win32' ? 0 : process.pid;
  const watchdog = `
    new (require('node:net').Socket)({ fd: ${LIFELINE_FD} })
      .on('error', () => {})
      .on('close', () => process.kill(${pid}, 'SIGKILL'))
      .resume();
  `;
  // In a thread of its own, since the user's code may be spinning when the parent goes.
  new Worker(watchdog, { eval: true, execArgv: [], env: {} }).unref();
}
