import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { TcpProxy } from '../../lib/apps/testing/proxy.js';

/** One worker through all its lives, with the proxy that carries its links. Any end that was not meant goes to `fail`. */
export async function workerProcess(index: number, servers, settings, { log, fail, signal }) {
  const name = `worker-${index}`;
  const proxy = new TcpProxy();
  const links = {};
  for (const [role, { host, port, config }] of Object.entries(servers)) {
    links[role] = { ...config, ...(await proxy.via({ host, port })) };
  }
  let child, exited, isEnding;

  const killNow = () => child.kill('SIGKILL');
  const answer = async () => (await once(child, 'message', { signal }))[0];

  async function end(how: 'SIGKILL' | 'SIGTERM') {
    isEnding = true;
    child.kill(how);
    return (await exited)[0];
  }

  return {
    name,
    proxy,
    async start() {
      signal.throwIfAborted();
      const args = [JSON.stringify({ ...settings, index, name, links })];
      const options = { execArgv: ['--expose-gc', '--trace-warnings'], silent: true };
      child = fork(new URL('worker.js', import.meta.url), args, options);
      isEnding = false;
      exited = once(child, 'close');
      for (const input of [child.stdout, child.stderr]) {
        createInterface({ input }).on('line', (line) => log(`${name} ${line}`));
      }
      // A frozen worker would not notice that it is orphaned.
      process.on('exit', killNow);
      child.on('close', (code, how) => {
        process.off('exit', killNow);
        if (!isEnding) fail(new Error(`${name} ended with ${how ?? code}.`));
      });
      await answer();
    },
    kill: async () => child && end('SIGKILL'),
    freeze: () => child.kill('SIGSTOP'),
    thaw: () => child.kill('SIGCONT'),
    async drain() {
      if ((await end('SIGTERM')) !== 0) throw new Error(`${name} failed to drain.`);
    },
    /** `memory` is in megabytes, after a garbage collection. */
    ask(question: 'memory' | 'stats') {
      child.send(question, () => undefined);
      return answer();
    },
  };
}
