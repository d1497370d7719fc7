// Threads cannot run on fake timers. So the real stage, pool and worker loop all run in this
// thread, and only the launching of a worker is replaced.
import { cursorInMemory } from '../../../../lib/strategies/pool/cursor.js';
import type { Launch } from '../../../../lib/strategies/pool/launch.js';
import { poolOperator } from '../../../../lib/strategies/pool/pool-stage.js';
import { WorkerPool } from '../../../../lib/strategies/pool/pool.js';
import { Server } from '../../../../lib/strategies/pool/serve.js';
import { arrivals, type Scene } from '../recorder.js';

const launchHere =
  (handler): Launch =>
  (events) => {
    const cursor = cursorInMemory(new SharedArrayBuffer(4));
    const exit = () => events.exit('exit code 0', undefined);
    const server = new Server({
      cursor,
      load: async () => ({
        default: (value, { worker, attempt }) => handler(value, { lane: worker, attempt }),
      }),
      send: events.message,
      sendAndExit(message) {
        events.message(message);
        exit();
      },
    });
    return { cursor, send: (message) => void server.obey(message), kill: exit };
  };

function workers(handler, count) {
  const settings = { name: 'workers', url: '', data: undefined, timeoutMs: undefined, count };
  const launch = launchHere(handler);
  return poolOperator<string, string>(
    { count },
    async (host) => new WorkerPool({ ...settings, isKeyed: false, launch }, host),
  );
}

export const scene: Scene = {
  title: 'workers(moduleUrl, { count: 2 })',
  caption: 'While a keeps one worker busy, the other takes each record that waits.',
  pipeline: (rows) =>
    arrivals({ a: 0, b: 200, c: 400, d: 600, e: 800, f: 1000 }).pipe(
      rows.marbles('in'),
      workers(rows.work('workers', { a: 1700, b: 400, c: 400, d: 400, e: 600, f: 700 }), 2),
      rows.marbles('out'),
    ),
};
