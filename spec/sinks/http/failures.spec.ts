import { inspect } from 'node:util';
import { TimeoutError } from 'rx-sluice';
import { HttpError, toHttp } from 'rx-sluice/http';
import { asyncScheduler } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { retryAfterMs } from '../../../lib/base/retry-after.js';
import { noAnswer } from '../../../lib/io/http/outcome.js';
import { upTo } from '../../support/flow.js';
import { endpoint, failureOf, send } from './endpoint.js';

describe('outages', () => {
  it.each([408, 429, 502, 503])('retries a %i, and then fails despite onError', async (status) => {
    const { url, requests } = await endpoint(() => status);
    const error = await failureOf(send([[1, 2]], url, { onError: 'skip' }));
    expect(error).toBeInstanceOf(HttpError);
    expect(error).toMatchObject({ status, outcome: 'retry' });
    expect(requests).toHaveLength(3);
  });

  it.each([401, 403, 404, 405, 415])('fails at once on a %i, despite onError', async (status) => {
    const { url, requests } = await endpoint(() => status);
    await expect(send([[1, 2]], url, { onError: 'skip' })).rejects.toMatchObject({ status });
    expect(requests).toHaveLength(1);
  });

  it('retries a cut connection by default', async () => {
    const { url, requests } = await endpoint(({ number }, response) =>
      number === 1 ? response.destroy() : 200,
    );
    await send([1], url, { retry: undefined });
    expect(requests).toHaveLength(2);
  });

  it('retries a timeout, and then fails despite onError', async () => {
    const { url } = await endpoint(() => undefined);
    const headers = vi.fn(() => ({}));
    const sent = send([1], url, { timeoutMs: 20, onError: 'skip', headers });
    await expect(sent).rejects.toThrow(TimeoutError);
    expect(headers).toHaveBeenCalledTimes(3);
  });

  it('names the status and the place, and no secret', async () => {
    const { url, close } = await endpoint((_, response) => response.writeHead(400).end('s3cret?'));
    const attempt = () => send([1], `${url}/in?key=s3cret`, { headers: { key: 's3cret' } });
    const refused = await failureOf(attempt());
    expect(refused.message).toBe(`toHttp: POST ${url}/in answered 400 Bad Request.`);
    expect(refused.body).toBe('s3cret?');
    await close();
    const unreached = await failureOf(attempt());
    expect(unreached.message).toContain(`POST ${url}/in failed: connect ECONNREFUSED`);
    expect(inspect([refused, unreached]) + JSON.stringify(refused)).not.toContain('s3cret');
  });
});

describe('what fetch does by itself', () => {
  it('fails at once on a 407, which fetch hides', async () => {
    const { url, requests } = await endpoint(() => 407);
    await expect(send([1], url, { onError: 'skip' })).rejects.toThrow('(407)');
    expect(requests).toHaveLength(1);
  });

  it('fails at once on a port that fetch blocks', async () => {
    // It refuses before it connects.
    const error = await failureOf(send([1], 'http://127.0.0.1:10080', { onError: 'skip' }));
    expect(error.outcome).toBe('fail');
    expect(error.message).toContain('never connects to this port');
  });

  it('fails at once on a server without TLS', async () => {
    const { url } = await endpoint();
    const error = await failureOf(send([1], url.replace('http', 'https')));
    expect(error).toMatchObject({ outcome: 'fail', code: expect.stringMatching(/^ERR_SSL_/) });
  });

  it.each([
    ['DEPTH_ZERO_SELF_SIGNED_CERT', 'fail'],
    ['CERT_HAS_EXPIRED', 'fail'],
    ['UNABLE_TO_VERIFY_LEAF_SIGNATURE', 'fail'],
    ['ERR_TLS_CERT_ALTNAME_INVALID', 'fail'],
    ['ERR_SSL_SSLV3_ALERT_BAD_RECORD_MAC', 'retry'],
    ['ECONNRESET', 'retry'],
    ['EAI_AGAIN', 'retry'],
  ])('gives %s the outcome %s', (code, outcome) => {
    const cause = Object.assign(new Error(), { code });
    expect(noAnswer('POST', new TypeError('', { cause }))).toMatchObject({ code, outcome });
  });

  it.each(['Host', 'content-length', 'transfer-encoding', 'expect', 'upgrade', 'connection'])(
    'refuses the header %s',
    (name) => {
      const make = () => toHttp('http://127.0.0.1', { headers: { [name]: '1' } });
      expect(make).toThrow(`headers.${name} is set by fetch itself`);
    },
  );

  it('keeps its connections though each body comes after its headers', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const sockets = new Set();
    const { url } = await endpoint((_, response) => {
      sockets.add(response.socket);
      response.end('x'.repeat(100_000));
    });
    await send(upTo(20), url);
    expect(sockets.size).toBeLessThanOrEqual(2);
  });
});

describe('Retry-After', () => {
  it.each([
    ['2', 2000],
    ['86400', 60_000],
    ['Thu, 01 Jan 2026 00:00:05 GMT', 5000],
    ['Thursday, 01-Jan-26 00:00:05 GMT', 5000],
    ['Thu Jan  1 00:00:05 2026', 5000],
    ['Wed, 31 Dec 2025 00:00:00 GMT', 0],
    ['soon', undefined],
    ['', undefined],
  ])('reads %j as %s ms', (value, ms) => {
    vi.useFakeTimers({ now: Date.UTC(2026, 0, 1) });
    expect(retryAfterMs(new Headers({ 'retry-after': value }), 60_000)).toBe(ms);
  });

  it('waits for it up to the cap, and allows each attempt 30 s of silence', async () => {
    const schedule = vi.spyOn(asyncScheduler, 'schedule');
    const { url } = await endpoint(({ number }, response) =>
      response.writeHead(number === 1 ? 429 : 200, { 'retry-after': '3600' }).end(),
    );
    await send([1], url, { maxRetryAfterMs: 77 });
    const delays = schedule.mock.calls.map(([, delay]) => delay).filter((delay) => delay > 50);
    expect([...new Set(delays)]).toEqual([30_000, 77]);
  });
});

describe('bad records', () => {
  it.each([400, 409, 413, 422])('isolates the one that gets a %i', async (status) => {
    const stored = [];
    const { url } = await endpoint(({ body }) => {
      if (body.includes('5')) return status;
      stored.push(...JSON.parse(body));
      return 200;
    });
    const onError = vi.fn();
    await send([upTo(8)], url, { onError });
    expect(stored).toEqual([0, 1, 2, 3, 4, 6, 7]);
    expect(onError.mock.calls).toMatchObject([[{ value: 5, attempts: 1, error: { status } }]]);
  });

  it('blames the record for a 404 if the URL is made from it', async () => {
    const { url } = await endpoint(() => 404);
    const onError = vi.fn();
    await send([1], (id) => `${url}/${id}`, { onError });
    expect(onError).toHaveBeenCalledOnce();
  });

  it('lets outcomeOf override a status', async () => {
    const { url, requests } = await endpoint(({ body, number }) => (number > 3 ? 200 : +body));
    const outcomeOf = (status) => ({ 409: 'written', 500: 'rejected', 423: 'retry' })[status];
    const onError = vi.fn();
    await send([409, 500, 423], url, { outcomeOf, onError });
    expect(requests.map(({ body }) => +body)).toEqual([409, 500, 423, 423]);
    expect(onError.mock.calls).toMatchObject([[{ value: 500 }]]);
    const mistaken = send([1], url, { outcomeOf: () => 'ok', onError });
    await expect(mistaken).rejects.toThrow(/outcomeOf must give .* but gave 'ok'/);
    const broken = send([1], url, { outcomeOf: () => null.outcome, onError });
    await expect(broken).rejects.toThrow('outcomeOf failed for the status 200');
  });
});

describe('redirects', () => {
  const redirecting = (status, location) =>
    endpoint(({ url }, response) =>
      url === '/new' ? 200 : response.writeHead(status, { location }).end(),
    );

  it.each([301, 302, 303])('does not count a %i as written', async (status) => {
    const { url, requests } = await redirecting(status, '/new?key=s3cret');
    const sent = send([1], url, { onError: 'skip' });
    await expect(sent).rejects.toThrow(`to ${url}/new, which is not followed.`);
    expect(requests).toHaveLength(1);
  });

  it.each([307, 308])('repeats the write after a %i', async (status) => {
    const { url, requests } = await redirecting(status, '/new');
    await send([1], url);
    expect(requests[1]).toMatchObject({ method: 'POST', url: '/new', body: '1' });
  });

  it('follows none to another server, and none for ever', async () => {
    const other = await endpoint();
    for (const location of [other.url, '/loop']) {
      const { url } = await redirecting(307, location);
      await expect(send([1], url)).rejects.toMatchObject({ status: 307 });
    }
    expect(other.requests).toEqual([]);
  });
});
