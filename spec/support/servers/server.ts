import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort } from './ports.js';
import { program } from './programs.js';

export const HOST = '127.0.0.1';

/** Resolves when the output of `child` matches `ready`, and rejects with that output if it exits. */
function whenReady(child, ready) {
  return new Promise((resolve, reject) => {
    let output = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk) => {
        output = (output + chunk).slice(-4000);
        if (ready.test(output)) resolve();
      });
    }
    child.on('error', reject);
    child.on('close', () => reject(new Error(`${child.spawnfile} did not start:\n${output}`)));
  });
}

/**
 * Starts a server on a free loopback port, with its data in a new folder. `kill()` ends it as a crash
 * would, `start()` brings it back with the same port and data, and `stop()` removes it for good.
 */
export async function startServer(name, { args, ready, prepare, user = {}, crash = 'SIGKILL' }) {
  const { path, env } = await program(name);
  const dir = mkdtempSync(join(tmpdir(), `rx-sluice-${name}-`));
  const options = { env, cwd: dir, ...user };
  await prepare?.(dir, path, options);
  let child;
  const killNow = () => child.kill(crash);

  const server = {
    host: HOST,
    port: await freePort(),
    async start() {
      child = spawn(path, args(dir, String(server.port)), options);
      await whenReady(child, ready);
    },
    async kill() {
      if (killNow()) await once(child, 'exit');
    },
    async restart() {
      await server.kill();
      await server.start();
    },
    async stop() {
      process.off('exit', killNow);
      await server.kill();
      rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
    },
  };
  process.on('exit', killNow);
  await server.start();
  return server;
}
