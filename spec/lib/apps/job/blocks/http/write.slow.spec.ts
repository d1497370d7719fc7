import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { serve } from '../../../../../support/http.js';
import { prepareJob, runJob } from '../../../../../support/jobs.js';
import { dataFolder, deadLetter, jmespath, linesIn, use } from '../shared/helpers.js';

/** Runs `http.write` on `input`, against a server that answers with `statusOf` its request. */
async function send(input, options, { connection = {}, step = {}, statusOf = () => 201 } = {}) {
  const requests = [];
  const { url, close } = await serve(async (request, response) => {
    const { method, headers } = request;
    const seen = { method, url: request.url, headers, body: await text(request) };
    requests.push(seen);
    const status = statusOf(seen, requests.length);
    if (status) response.writeHead(status, { 'X-Reply': 'yes' }).end('done é');
  });
  onTestFinished(close);
  const all = { connection: 'api', endpoint: 'items', method: 'POST', ...options };
  const connections = { api: { type: 'http', base_uri: `${url}/v1/`, ...connection } };
  const job = { steps: [use('http.write', all, step)], ...deadLetter };
  return { ...(await runJob(job, { input, connections, files: dataFolder })), requests };
}

describe('http.write', () => {
  test('warns of a form with no payload, and refuses one for dead letters', async () => {
    const { logs } = await send([{ a: 1 }], {});
    expect(logs).toEqual([expect.stringContaining('its requests have no body')]);
    const dead_letter = use('http.write', { connection: 'api', endpoint: 'dead', method: 'POST' });
    const connections = { api: { type: 'http', base_uri: 'http://example.invalid' } };
    await expect(prepareJob({ dead_letter }, { connections })).rejects.toThrow('would be lost');
  });

  test('in a thread, retries only outages, and as often as the step says', async () => {
    const step = { threads: 1, retry: { attempts: 2, delay_ms: 0 } };
    const refused = await send([{ a: 1 }], {}, { step, statusOf: () => 422 });
    expect([refused.requests.length, refused.counts[1].rejected]).toEqual([1, 1]);
    const statusOf = (_, nth) => (nth <= 2 ? 503 : 200);
    await expect(send([{ a: 1 }], {}, { step, statusOf })).rejects.toThrow('503');
  });

  test('sends a form for each record, as Python encodes it', async () => {
    const payload = { name: jmespath('name'), tags: jmespath('tags'), on: true, no: jmespath('x') };
    const input = [{ name: 'a&b=c é', tags: [1, 2] }, { name: 'z' }];
    const { requests, written } = await send(input, { payload });
    expect(requests.map(({ body }) => body)).toEqual([
      'name=a%26b%3Dc+%C3%A9&tags=1&tags=2&on=True',
      'name=z&on=True',
    ]);
    expect(requests[0]).toMatchObject({ method: 'POST', url: '/v1/items' });
    expect(requests[0].headers['content-type']).toMatch(/^application\/x-www-form-urlencoded/);
    expect(written).toEqual(input);
  });

  test.each([
    [{ format: 'json' }, '{"a":{"b":1}}'],
    [{ format: 'json', payload: { x: jmespath('a'), y: null } }, '{"x":{"b":1},"y":null}'],
    [{}, ''],
    [{ method: 'GET', payload: { x: '1' } }, ''],
    [{ method: 'DELETE', payload: { x: '1' } }, ''],
  ])('with %j sends the body %j', async (options, body) => {
    const { requests } = await send([{ a: { b: 1 }, __$$msg_id: '0' }], options);
    expect(requests).toMatchObject([{ body, method: options.method ?? 'POST' }]);
    expect(requests[0].headers['content-type']).toBe(options.format && 'application/json');
  });

  test("lets extras override the connection's values, and leaves nulls out", async () => {
    const connection = {
      headers: { 'X-Key': 'old', 'X-Id': jmespath('id') },
      query_parameters: { a: 'old', b: 'kept', c: 'dropped' },
    };
    const options = {
      endpoint: '/items?fixed=1',
      extra_headers: { 'x-key': 'new' },
      extra_query_parameters: { a: jmespath('q'), c: jmespath('missing') },
    };
    const { requests } = await send([{ id: 7, q: 'x&y=#z' }], options, { connection });
    expect(requests).toMatchObject([
      { url: '/v1/items?fixed=1&a=x%26y%3D%23z&b=kept', headers: { 'x-key': 'new', 'x-id': '7' } },
    ]);
  });

  test('keeps the text of an endpoint under the base', async () => {
    const paths = ['users/7', '//x/y', '@x', 'a?b#c', '%2e%2e/é', '..\\x', '../x', 'a/.', null];
    const input = paths.map((path) => ({ path }));
    const ran = await send(input, { endpoint: jmespath('path') });
    expect(ran.requests.map(({ url }) => url)).toEqual([
      '/v1/users/7',
      '/v1/x/y',
      '/v1/@x',
      '/v1/a%3Fb%23c',
      '/v1/%252e%252e/%C3%A9',
      '/v1/..%5Cx',
    ]);
    expect(linesIn(ran, 'dead.jsonl').map(({ value }) => JSON.parse(value))).toEqual(
      input.slice(6),
    );
  });

  test('rejects a record whose header would take two lines', async () => {
    const input = [{ h: 'a\r\nx-other: b' }, { h: 'a' }];
    const ran = await send(input, { extra_headers: { h: jmespath('h') } });
    expect(ran.requests).toHaveLength(1);
    expect(linesIn(ran, 'dead.jsonl')[0].errorMessage).toContain('headers.h takes one line');
  });

  test.each([
    [{ extra_headers: { h: 's3cret\nb' } }, {}, /headers\.h takes one line/],
    [{}, { base_uri: 'http://me:s3cret@127.0.0.1:1' }, /without credentials/],
    [{ endpoint: jmespath('a[') }, {}, /not a valid JMESPath/],
  ])('refuses %j %j at the start', async (options, connection, message) => {
    const error = await send([], options, { connection }).catch((thrown) => thrown);
    expect(error).toMatchObject({ name: 'JobFileError', message: expect.stringMatching(message) });
  });

  test('stores the response in a copy of the record', async () => {
    const input = [{ a: 1 }];
    const output = { status_code: 'got.status', headers: 'got.headers', body: 'body' };
    const { written } = await send(input, { output });
    expect(written).toMatchObject([
      { a: 1, got: { status: 201, headers: { 'x-reply': 'yes' } }, body: 'done é' },
    ]);
    expect(input).toEqual([{ a: 1 }]);
  });

  test('rejects a record on 422, and retries it on 503', async () => {
    const statusOf = ({ body }, count) => (count === 1 ? 503 : body === 'a=2' ? 422 : 200);
    const input = [{ a: 1 }, { a: 2 }, { a: 3 }];
    const step = { retry: { delay_ms: 0 } };
    const ran = await send(input, { payload: { a: jmespath('a') } }, { statusOf, step });
    expect(ran.written).toEqual([{ a: 1 }, { a: 3 }]);
    expect(linesIn(ran, 'dead.jsonl')).toMatchObject([{ value: '{"a":2}' }]);
  });

  test.each([
    [401, /401/],
    [404, /404/],
    [undefined, /20 ms/],
  ])('fails the job if the answer is %s', async (status, message) => {
    const how = { statusOf: () => status, step: { retry: { attempts: 1 } } };
    await expect(send([{}], { timeout: status ? 10 : 0.02 }, how)).rejects.toThrow(message);
  });

  test("shards by the record's own fields", async () => {
    const input = Array.from({ length: 20 }, (_, n) => ({ key: n % 2, n }));
    const step = { concurrency: 4, shard_by: jmespath('key') };
    const { requests } = await send(input, { format: 'json' }, { step });
    const sent = requests.map(({ body }) => JSON.parse(body));
    const byKey = (a, b) => a.key - b.key;
    expect(sent.toSorted(byKey)).toEqual(input.toSorted(byKey));
  });
});
