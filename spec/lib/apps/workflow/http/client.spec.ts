import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { inspect } from 'node:util';
import { createWorkflowClient, HttpError } from 'rx-sluice/workflow';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serve } from '../../../../support/http.js';
import { tempDir } from '../../../../support/temp-dir.js';
import { actors, served, single } from './support.js';

const retry = { attempts: 3, delayMs: 1 };

async function clientOf(onRequest, options = {}) {
  const { url, close } = await serve(onRequest);
  onTestFinished(close);
  return createWorkflowClient({ url: `${url}/flows`, retry, ...options });
}

/** Through a proxy under /flows/, which loses the first answer to each path. */
function forgetfulClient(server) {
  const seen = new Set();
  return clientOf(async (request, response) => {
    const { url, method } = request;
    const post = {
      method,
      body: await text(request),
      headers: { 'content-type': 'application/json' },
    };
    const answer = await fetch(url.replace('/flows/', server.url), method === 'POST' ? post : {});
    const body = await answer.text();
    if (seen.has(url)) response.writeHead(answer.status).end(body);
    else response.destroy();
    seen.add(url);
  });
}

test('a lost answer makes no second version or instance', async () => {
  const { server, service } = await served();
  const client = await forgetfulClient(server);
  await client.register(single('hang'));
  const { id } = await client.start('hang');
  expect((await client.cancel(id)).status).toBe('cancelled');
  expect(await service.workflows()).toMatchObject([{ version: 1, counts: { started: 1 } }]);
});

test('a retry that may have arrived is not sent again', async () => {
  const { server, service } = await served();
  await service.register(single('flaky'));
  const { id } = await service.wait((await service.start('flaky')).id);
  await expect((await forgetfulClient(server)).retry(id)).rejects.toThrow(HttpError);
  expect((await service.wait(id)).status).toBe('succeeded');
});

test.each([
  [503, 3],
  [429, 3],
  [401, 1],
  [404, 1],
  [302, 1],
  [200, 1],
])('a page with the status %i is asked for %i times', async (status, times) => {
  const onRequest = vi.fn((_, response) =>
    response.writeHead(status, { location: '/' }).end('<p>'),
  );
  const failure = { name: 'HttpError', status };
  await expect((await clientOf(onRequest)).workers()).rejects.toMatchObject(failure);
  expect(onRequest).toHaveBeenCalledTimes(times);
});

test('an error has the wait that Retry-After asks for', async () => {
  const client = await clientOf(
    (_, response) => response.writeHead(429, { 'retry-after': 7 }).end(),
    { retry: { attempts: 1 } },
  );
  await expect(client.workers()).rejects.toMatchObject({ outcome: 'retry', retryAfterMs: 7000 });
});

test('a redirect that is not followed is named', async () => {
  const client = await clientOf((_, response) =>
    response.writeHead(301, { location: '/new' }).end(),
  );
  await expect(client.workers()).rejects.toThrow(
    /answered 301, to http:.*\/new, which is not followed/,
  );
});

test('a request that hangs is given up', async () => {
  const client = await clientOf(() => undefined, { timeoutMs: 10 });
  await expect(client.workers()).rejects.toThrow(
    /flows\/api\/workers failed: no answer came in 10 ms/,
  );
});

test('wait asks again for as long as it takes, through any number of failures', async () => {
  const answers = ['running', 'running', ...Array(20).fill(502), 'running', 'succeeded'];
  const client = await clientOf(
    (_, response) => {
      const status = answers.shift();
      response.writeHead(status === 502 ? 502 : 200).end(JSON.stringify({ status }));
    },
    { retry: { ...retry, maxDelayMs: 1 } },
  );
  expect(await client.wait('a')).toEqual({ status: 'succeeded' });
});

test('wait lasts through a restart of the service', async () => {
  const database = join(tempDir(), 'flows.db');
  const first = await served({ database });
  const { url } = first.server;
  const client = createWorkflowClient({ url, retry: { attempts: 1, maxDelayMs: 20 } });
  await client.register(single('hang'));
  const { id } = await client.start('hang');
  const asked = vi.spyOn(first.service, 'as');
  const waiting = client.wait(id);
  await vi.waitFor(() => expect(asked).toHaveBeenCalledTimes(2), 10_000);
  await first.close();
  const site = { port: Number(new URL(url).port) };
  await served({ database, site, actors: { ...actors, hang: () => 'at last' } });
  expect((await waiting).status).toBe('succeeded');
});

test('an abort ends the pause before another attempt', async () => {
  const stop = new AbortController();
  const refuse = (_, response) =>
    response.writeHead(503).end(() => setTimeout(() => stop.abort('no'), 20));
  const client = await clientOf(refuse, { retry: { delayMs: 1e6, maxDelayMs: 1e6 } });
  await expect(client.wait('a', { signal: stop.signal })).rejects.toBe('no');
});

test('no error holds the token', async () => {
  const quote = ({ headers }, response) =>
    response.writeHead(403).end(JSON.stringify({ error: `Not ${headers.authorization}` }));
  const client = await clientOf(quote, { token: 'sesame' });
  const calls = [
    () => client.workers(),
    async () => createWorkflowClient({ url: 'http://a:sesame@127.0.0.1' }),
    async () => createWorkflowClient({ url: 'http://127.0.0.1?token=sesame' }),
    async () => createWorkflowClient({ url: 'http://127.0.0.1', token: 'sesame\n' }),
  ];
  for (const call of calls) {
    const error = await call().catch((error) => error);
    expect(error).toBeInstanceOf(Error);
    expect(inspect(error, { depth: null })).not.toContain('sesame');
  }
  expect(inspect(client)).not.toContain('sesame');
});
