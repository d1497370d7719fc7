import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import express from 'express';
import { once } from 'node:events';
import { connect } from 'node:net';
import { discard, sink } from 'rx-sluice';
import { receiveHttp } from 'rx-sluice/http';
import { retry, take } from 'rxjs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { deferred } from '../../support/flow.js';
import { serve } from '../../support/http.js';
import { askedToRetry, post, receiver, started } from './receiver.js';

async function urlOf(handler) {
  const { url, close } = await serve(handler);
  onTestFinished(close);
  return url;
}

describe('on a port', () => {
  it('binds to loopback, and reports its address', async () => {
    const { host, port, url } = await receiver({ path: '/in' });
    expect({ host, url }).toEqual({ host: '127.0.0.1', url: `http://127.0.0.1:${port}/in` });
  });

  it('says that a port is in use', async () => {
    const { port } = await receiver();
    await expect(receiver({ port })).rejects.toThrow(
      `receiveHttp: cannot listen on 127.0.0.1:${port}: the port is in use.`,
    );
  });

  it('drains past a connection that never finishes its head', async () => {
    const { host, port, run, post } = await receiver();
    const socket = connect(port, host).resume();
    socket.write('POST / HTTP/1.1\r\nHo');
    await post({});
    await Promise.all([run.drain(), once(socket, 'close')]);
    expect(socket.destroyed).toBe(true);
  });

  it('takes the same port again under retry()', async () => {
    const { port, url, run } = await receiver();
    await run.drain();
    let listening = deferred();
    const source = receiveHttp({ port, onListening: () => listening.resolve() });
    const write = ([{ fails }]) => fails && Promise.reject(new Error('boom'));
    const { done } = started(source.pipe(sink(write), retry(1)));
    await listening.promise;
    listening = deferred();
    expect(await post(url, { fails: true })).toMatchObject({ status: 503 });
    await Promise.race([listening.promise, done]);
    expect(await post(url, {})).toMatchObject({ status: 200 });
  });
});

describe('mounted', () => {
  it('answers 503 before, between and after its runs', async () => {
    const source = receiveHttp({ port: null });
    const url = await urlOf(source.handler);
    for (let round = 0; round < 2; round++) {
      expect(await post(url, {})).toMatchObject(askedToRetry(503));
      const run = started(source.pipe(discard()));
      expect(await post(url, {})).toMatchObject({ status: 200 });
      await run.drain();
    }
    expect(await post(url, {})).toMatchObject(askedToRetry(503));
  });

  it('confirms what take() let through, and nothing after it', async () => {
    const source = receiveHttp({ port: null });
    const url = await urlOf(source.handler);
    const run = started(source.pipe(take(1), discard()));
    expect(await post(url, {})).toMatchObject({ status: 200 });
    expect(await post(url, {})).toMatchObject(askedToRetry(503));
    await run.done;
  });

  it('is Express middleware that passes on what is not its own', async () => {
    const source = receiveHttp({ port: null, path: '/in' });
    const app = express().use('/hooks', source.handler);
    const url = await urlOf(app.use((_, response) => response.json({ isApp: true })));
    expect(await post(`${url}/hooks/in`, {})).toMatchObject(askedToRetry(503));
    started(source.pipe(discard()));
    expect(await post(`${url}/hooks/in`, [{}, {}])).toMatchObject({ status: 200, records: 2 });
    expect(await post(`${url}/hooks/other`, {})).toMatchObject({ isApp: true });
    expect(await post(`${url}/hooks/in`, '', {}, 'GET')).toMatchObject({ isApp: true });
  });

  it('names a body parser that came first', async () => {
    const source = receiveHttp({ port: null });
    const url = await urlOf(express().use(express.json(), source.handler));
    started(source.pipe(discard()));
    expect(await post(url, {}, { 'content-type': 'application/json' })).toMatchObject({
      status: 500,
      error: expect.stringContaining('before any body parser'),
    });
  });
});

describe('access', () => {
  it('takes any of several tokens, but not token and tokens', async () => {
    const { post } = await receiver({ tokens: { old: 'one', new: 'two' } });
    const statusFor = async (token) =>
      (await post({}, { authorization: `Bearer ${token}` })).status;
    expect(await Promise.all(['one', 'two', 'three'].map(statusFor))).toEqual([200, 200, 401]);
    expect(() => receiveHttp({ port: 0, token: 'a', tokens: { b: 'b' } })).toThrow('not both');
  });

  it.each([
    [{}, 'https://site.example', 403],
    [{}, 'null', 403],
    [{}, 'sender.example', 200],
    [{ token: 'one' }, 'https://site.example', 200],
    [{ verify: () => true }, 'https://site.example', 200],
  ])('with %o, answers the origin %s with %i', async (options, origin, status) => {
    const { post } = await receiver(options);
    expect(await post({}, { origin, authorization: 'Bearer one' })).toMatchObject({ status });
  });
});

it("outlasts a load balancer's idle connection, and gives a slow upload an hour", async () => {
  let server;
  const note = (message) => void (server = message.server);
  subscribe('http.server.request.start', note);
  onTestFinished(() => void unsubscribe('http.server.request.start', note));
  await (await receiver()).post({});
  expect(server).toMatchObject({ keepAliveTimeout: 75_000, requestTimeout: 3_600_000 });
});
