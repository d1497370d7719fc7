import { pull, sink } from 'rx-sluice';
import { serveMetrics, serveMonitor } from 'rx-sluice/monitor';
import { NEVER } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { ask, monitored, started } from './support.js';

const statuses = (server) =>
  Promise.all(['/healthz', '/readyz'].map(async (path) => (await ask(server, path)).status));

describe.each([serveMonitor, serveMetrics])('%o', (serve) => {
  it('is ready while its runs are, and live until one fails and is not started again', async () => {
    const server = await monitored([], {}, serve);
    expect(await statuses(server)).toEqual([200, 503]);
    const [handle, short] = [started(NEVER), started(pull([1]), 'short')];
    server.add([handle, short]);
    await short.done;
    expect(await statuses(server)).toEqual([200, 200]);
    handle.pause();
    expect(await statuses(server)).toEqual([200, 503]);
    handle.abort();
    expect(await statuses(server)).toEqual([503, 503]);
    server.add(started(NEVER));
    expect(await statuses(server)).toEqual([200, 200]);
  });

  it('is not live if one of two runs of one name fails', async () => {
    const [first, second] = [started(NEVER), started(NEVER)];
    const server = await monitored([first, second], {}, serve);
    first.abort();
    expect(await statuses(server)).toEqual([503, 503]);
  });

  it('needs no token for an outage, and tells nothing of it', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const refuse = () => Promise.reject(new Error('The password is sesame.'));
    const retry = { attempts: 1_000_000, delayMs: 10_000 };
    const handle = started(pull([1]).pipe(sink(refuse, { retry })));
    const server = await monitored(handle, { token: 'secret' }, serve);
    await vi.waitUntil(() => {
      vi.setSystemTime(Date.now() + 3000);
      return !handle.health().ready;
    }, 30_000);
    expect(await ask(server, '/readyz')).toMatchObject({ status: 503, body: '{"ready":false}\n' });
    expect(await ask(server, '/healthz')).toMatchObject({ status: 200, body: '{"live":true}\n' });
  });
});
