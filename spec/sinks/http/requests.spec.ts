import { once } from 'node:events';
import { inspect } from 'node:util';
import { OptionError } from 'rx-sluice';
import { toHttp } from 'rx-sluice/http';
import { expect, it, vi } from 'vitest';
import { upTo } from '../../support/flow.js';
import { endpoint, failureOf, send } from './endpoint.js';

const json = 'application/json';
const form = 'application/x-www-form-urlencoded;charset=UTF-8';
const latinForm = form.replace('UTF-8', 'ISO-8859-1');

it.each([
  [[{ a: 1 }, { a: 2n ** 64n }], {}, '[{"a":1},{"a":18446744073709551616}]', json],
  [{ a: 1 }, {}, '{"a":1}', json],
  ['text', {}, '"text"', json],
  [[{ a: 1 }, 2], { format: 'json-lines' }, '{"a":1}\n2\n', 'application/x-ndjson'],
  [[1], { body: async (rows) => ({ rows }) }, '{"rows":[1]}', json],
  [1, { body: { fixed: true } }, '{"fixed":true}', json],
  [{ a: 'b&c' }, { body: (item) => new URLSearchParams(item) }, 'a=b%26c', form],
  [1, { body: String, headers: { 'Content-Type': 'text/csv' } }, '1', 'text/csv'],
  [1, { headers: { 'Content-Type': 'application/ld+json' } }, '1', 'application/ld+json'],
  [{ a: [1, 2], b: null }, { headers: { 'Content-Type': form } }, 'a=1&a=2', form],
  [[1, 2], { headers: { 'Content-Type': 'application/jsonl' } }, '1\n2\n', 'application/jsonl'],
  [
    'ö',
    { headers: { 'Content-Type': `${json};charset=latin1` } },
    '"\\u00f6"',
    `${json};charset=latin1`,
  ],
  [{ a: 'ö' }, { headers: { 'Content-Type': latinForm } }, 'a=%f6', latinForm],
  [1, { body: Buffer.from('raw') }, 'raw', undefined],
  [1, { method: 'DELETE', body: null }, '', undefined],
  [1, { method: 'GET' }, '', undefined],
])('sends body %#', async (item, options, body, type) => {
  const { url, requests } = await endpoint();
  await send([item], url, options);
  expect(requests).toMatchObject([{ method: options.method ?? 'POST', body }]);
  expect(requests[0].headers['content-type']).toBe(type);
});

it('makes the URL, method and headers from the item, and sends no empty batch', async () => {
  const { url, requests } = await endpoint();
  await send([{ id: 1 }, [], { id: 2, isGone: true }], ({ id }) => `${url}/items/${id}`, {
    method: ({ isGone }) => (isGone ? 'DELETE' : 'PUT'),
    headers: async ({ id }) => ({ 'idempotency-key': `k${id}` }),
  });
  expect(requests).toMatchObject([
    { method: 'PUT', url: '/items/1', headers: { 'idempotency-key': 'k1' } },
    { method: 'DELETE', url: '/items/2', headers: { 'idempotency-key': 'k2' } },
  ]);
});

it('gives a record that makes no request to onError', async () => {
  const { url, requests } = await endpoint();
  const onError = vi.fn();
  await send(['a\r\nb: c', 'fine'], url, { headers: (tag) => ({ tag }), onError });
  expect(requests).toMatchObject([{ headers: { tag: 'fine' } }]);
  expect(onError.mock.calls).toMatchObject([[{ value: 'a\r\nb: c', attempts: 1 }]]);
});

it('gives onResponse the answer to what was written', async () => {
  const { url } = await endpoint(({ number }) => (number === 1 ? 503 : 201));
  const onResponse = vi.fn();
  await send(['item'], url, { onResponse });
  expect(onResponse.mock.calls).toMatchObject([[{ status: 201, body: 'the answer' }, 'item']]);
});

it('refuses an answer that is too large for onResponse', async () => {
  const { url } = await endpoint((_, response) => response.end(Buffer.alloc(11 * 2 ** 20)));
  await expect(send([1], url, { onResponse: vi.fn() })).rejects.toThrow('over 10 MB');
});

it.each([200, 400, 503])('cancels the endless body of a %i', async (status) => {
  const closed = [];
  const { url } = await endpoint((_, response) => {
    closed.push(once(response, 'close'));
    response.writeHead(status).write(' '.repeat(5000));
  });
  await Promise.allSettled([send([1], url)]);
  expect(await Promise.all(closed)).toHaveLength(status === 503 ? 3 : 1);
});

it('keeps its connections', async () => {
  const { url, server } = await endpoint();
  const onConnection = vi.fn();
  server.on('connection', onConnection);
  await send(upTo(30), url);
  expect(onConnection.mock.calls.length).toBeLessThan(5);
});

it.each([
  ['localhost:80/?key=s3cret', {}, 'url takes an http://'],
  ['http://me:s3cret@127.0.0.1/', {}, 'without credentials'],
  ['http://127.0.0.1/', { headers: 'Bearer s3cret' }, 'headers takes'],
  ['http://127.0.0.1/', { headers: { key: 's3cret\n' } }, 'headers.key takes'],
  ['http://127.0.0.1/', { headers: { key: undefined } }, 'headers.key takes'],
  ['http://127.0.0.1/', { headers: { 'key: s3cret': '' } }, 'headers has a name'],
  ['http://127.0.0.1/', { method: 'GET', body: 's3cret' }, 'body cannot be sent'],
])('refuses bad options %# when it is made, and quotes no secret', async (url, options, says) => {
  const error = await failureOf((async () => toHttp(url, options))());
  expect(error).toBeInstanceOf(OptionError);
  expect(error.message).toContain(says);
  expect(inspect(error)).not.toContain('s3cret');
});

it.each([
  [{ headers: { 'content-type': 'application/xml' } }],
  [{ headers: { 'content-type': json }, body: (item) => new URLSearchParams(item) }],
  [{ headers: { 'content-type': 'text/plain; charset=latin1' }, body: '€' }],
])('sends no body that belies its label (%#)', async (options) => {
  const { url, requests } = await endpoint();
  await expect(send([{ a: 1 }], url, options)).rejects.toThrow('not what its content-type says');
  expect(requests).toEqual([]);
});

it('rejects an item that leaves a gap in its URL', async () => {
  const { url, requests } = await endpoint();
  const onError = vi.fn();
  const items = [{}, ...[null, '', ' ', '.', '..', 'a/b', 7].map((id) => ({ id }))];
  const urlOf = ({ id }) => `${url}/users/${encodeURIComponent(id)}/cart`;
  await send(items, urlOf, { method: 'DELETE', onError });
  expect(requests.map((seen) => seen.url)).toEqual(['/users/a%2Fb/cart', '/users/7/cart']);
  expect(onError).toHaveBeenCalledTimes(6);
});

it('deletes no collection for a blank id, unless the URL is an object', async () => {
  const { url, requests } = await endpoint();
  const urlOf = (id) => (id === 'meant' ? new URL(`${url}/users/8/`) : `${url}/users/${id}?v=1`);
  await send(['', 7, 'meant'], urlOf, { method: 'DELETE', onError: 'skip' });
  expect(requests.map((seen) => seen.url)).toEqual(['/users/7?v=1', '/users/8/']);
});

it.each([
  { body: ({ name }) => name },
  { headers: { 'content-type': 'application/x-www-form-urlencoded' } },
])('rejects text that sending would change (%#)', async (options) => {
  const { url, requests } = await endpoint();
  await expect(send([{ name: 'a\ud83d' }], url, options)).rejects.toThrow('half of a surrogate');
  expect(requests).toEqual([]);
});

it('reads an answer in the charset that it declares, and never changes a byte', async () => {
  const { url } = await endpoint(({ body }, response) => {
    const type = body === '3' ? 'text/plain' : 'text/plain; charset=ISO-8859-1';
    response.writeHead(body === '2' ? 400 : 200, { 'content-type': type });
    response.end(Buffer.from('Köln', 'latin1'));
  });
  const seen = [];
  await send([1, 2, 3], url, {
    onResponse: ({ body }) => seen.push(body),
    onError: ({ error }) => seen.push(error.body || error.message),
  });
  expect(seen).toEqual(['Köln', 'Köln', expect.stringContaining("cannot be read as 'utf-8'")]);
});
