import { serveMetrics, serveMonitor } from 'rx-sluice/monitor';
import { describe, expect, it } from 'vitest';
import { ask, monitored, post, slowRun } from './support.js';

const statusOf = async (answer) => (await answer).status;

describe.each([serveMonitor, serveMetrics])('%o', (serve) => {
  it('binds to loopback', async () => {
    expect((await monitored([], {}, serve)).url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\//);
  });

  it.each(['0.0.0.0', '::'])('does not bind to %s without a token', async (host) => {
    await expect(serve([], { host })).rejects.toThrow(`can reach '${host}', so give a token`);
  });

  it('keeps a bad token out of the error', async () => {
    await expect(serve([], { token: 'top secret' })).rejects.toThrow(/but got a string\.$/);
  });

  it('answers only to a loopback name, so a site cannot rebind its own', async () => {
    const monitor = await monitored([], {}, serve);
    const under = (host) => statusOf(ask(monitor, '/metrics', { headers: { host } }));
    for (const host of ['localhost:1', 'LOCALHOST', '127.0.0.1:2', '[::1]:3']) {
      expect(await under(host), host).toBe(200);
    }
    for (const host of [
      'site.test',
      'localhost.site.test:1',
      '127.0.0.1.site.test',
      'a@localhost',
    ]) {
      expect(await under(host), host).toBe(403);
    }
  });

  it('with a token, answers to any name and only to the token', async () => {
    const monitor = await monitored([], { token: 'sesame' }, serve);
    const given = (authorization) =>
      statusOf(ask(monitor, '/metrics', { headers: { host: 'etl.test', authorization } }));
    expect(await Promise.all(['Bearer sesame', 'Bearer sesam', ''].map(given))).toEqual([
      200, 401, 401,
    ]);
    expect(monitor.url).not.toContain('sesame');
  });
});

it('with a token, only the files of the page are open', async () => {
  const monitor = await monitored(slowRun(), { token: 'sesame' });
  for (const path of ['', 'main.js', 'style.css', 'icon.svg']) {
    expect(await statusOf(ask(monitor, path))).toBe(200);
  }
  expect(await statusOf(ask(monitor, 'events'))).toBe(401);
  for (const path of ['tune', 'pause', 'resume', 'drain']) {
    expect(await statusOf(post(monitor, path, { run: 1 }))).toBe(401);
  }
});

it("another site's request reads nothing and changes nothing", async () => {
  const handle = slowRun();
  const monitor = await monitored(handle);
  for (const origin of ['http://site.test', 'null', 'http://127.0.0.1:1']) {
    expect(await statusOf(post(monitor, 'drain', { run: 1 }, { origin }))).toBe(403);
    expect(await statusOf(ask(monitor, 'events', { headers: { origin } }))).toBe(403);
  }
  const asForm = { 'content-type': 'text/plain' };
  expect(await statusOf(post(monitor, 'drain', { run: 1 }, asForm))).toBe(415);
  expect(await statusOf(ask(monitor, 'drain?run=1'))).toBe(405);
  expect(handle.stats().state).toBe('running');
});

it.each(['', 'metrics', 'nowhere'])(
  'the answer for /%s forbids framing and sharing',
  async (path) => {
    const { headers } = await ask(await monitored([]), path);
    expect(headers['content-security-policy']).toMatch(
      /^default-src 'none'.*frame-ancestors 'none'/,
    );
    expect(headers['cross-origin-resource-policy']).toBe('same-origin');
    expect(Object.keys(headers).filter((name) => name.startsWith('access-control'))).toEqual([]);
  },
);

it('serveMetrics has no page and no controls', async () => {
  const exporter = await monitored(slowRun(), {}, serveMetrics);
  expect(await statusOf(ask(exporter, '/'))).toBe(404);
  expect(await statusOf(post(exporter, '/drain', { run: 1 }))).toBe(404);
});

describe('a read-only token', () => {
  const bearing = (token) => ({ authorization: `Bearer ${token}` });

  it('reads, and changes nothing', async () => {
    const handle = slowRun();
    const monitor = await monitored(handle, { token: 'sesame', readOnlyToken: 'look' });
    expect(await statusOf(ask(monitor, 'metrics', { headers: bearing('look') }))).toBe(200);
    for (const path of ['tune', 'pause', 'resume', 'drain']) {
      const { status, body } = await post(monitor, path, { run: 1 }, bearing('look'));
      expect([status, body]).toEqual([403, expect.stringContaining('This token is read-only.')]);
    }
    expect(handle.stats().state).toBe('running');
    expect(await statusOf(post(monitor, 'pause', { run: 1 }, bearing('sesame')))).toBe(200);
  });

  it('alone, locks the monitor too', async () => {
    const monitor = await monitored(slowRun(), { readOnlyToken: 'look' });
    expect(await statusOf(post(monitor, 'drain', { run: 1 }))).toBe(401);
  });

  it('is not the same as another', async () => {
    const options = { tokens: { ann: 'same' }, readOnlyToken: 'same' };
    await expect(serveMonitor([], options)).rejects.toThrow('must differ from every other token');
  });
});
