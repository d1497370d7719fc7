import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ORIGIN } from '../../../../../../lib/config/records/internal.js';
import { serve } from '../../../../../support/http.js';
import { prepareJob, runJob } from '../../../../../support/jobs.js';
import { dataFolder, deadLetter, jmespath, linesIn, use } from '../shared/helpers.js';

const [JSON_TYPE, FORM] = ['application/json', 'application/x-www-form-urlencoded'];
const sql = (expression) => ({ expression, language: 'sql' });

/** Runs `http.write` on `input`, against a server that answers with `statusOf` its request. */
async function send(
  input,
  options,
  { connection = {}, step = {}, before = [], statusOf = () => 201 } = {},
) {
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
  const job = { steps: [...before, use('http.write', all, step)], ...deadLetter };
  return { ...(await runJob(job, { input, connections, files: dataFolder })), requests };
}

describe('http.write', () => {
  test('sends dead letters whole, or refuses to', async () => {
    const dead_letter = use('http.write', { connection: 'api', endpoint: 'dead', method: 'GET' });
    const connections = { api: { type: 'http', base_uri: 'http://example.invalid' } };
    await expect(prepareJob({ dead_letter }, { connections })).rejects.toThrow('would be lost');
  });

  test.each([{}, { threads: 1 }])('rejects the record that gets a 500, with %j', async (how) => {
    const step = { ...how, retry: { attempts: 2, delay_ms: 0 } };
    const statusOf = ({ body }) => (body.includes('2') ? 500 : 200);
    const ran = await send([{ a: 1 }, { a: 2 }, { a: 3 }], {}, { step, statusOf });
    expect(ran.written).toEqual([{ a: 1 }, { a: 3 }]);
    expect(linesIn(ran, 'dead.jsonl')).toMatchObject([{ value: '{"a":2}' }]);
  });

  describe("the key of a broker's record", () => {
    const from = (place, delivery) => ({ a: 1, [ORIGIN]: { place, delivery } });
    async function keysOf(input, before = []) {
      const { requests } = await send(input, {}, { before });
      return requests.map(({ headers }) => headers['idempotency-key']);
    }

    test('is the same in the next run, and differs between equal records of a message', async () => {
      const first = await keysOf([from('1-0', 1), from('2-0', 2), from('2-0', 2), { a: 1 }]);
      const again = await keysOf([from('2-0', 1), from('2-0', 1), { a: 1 }]);
      expect(again.slice(0, 2)).toEqual(first.slice(1, 3));
      expect(new Set([...first, ...again]).size).toBe(5);
    });

    test.each([{}, { threads: 1 }])(
      'is the same in this run, after a step with %j',
      async (how) => {
        const before = [use('add_field', { field: 'b', ...jmespath('a') }, how)];
        const [first, again] = await keysOf([from('1-0', 1), from('1-0', 2)], before);
        expect(again).toBe(first);
      },
    );
  });

  test('with threads, retries only outages, and as often as the step says', async () => {
    const step = { threads: 1, retry: { attempts: 2, delay_ms: 0 } };
    const refused = await send([{ a: 1 }], {}, { step, statusOf: () => 422 });
    expect([refused.requests.length, refused.counts[1].rejected]).toEqual([1, 1]);
    const statusOf = (_, nth) => (nth <= 2 ? 503 : 200);
    await expect(send([{ a: 1 }], {}, { step, statusOf })).rejects.toThrow('503');
  });

  test('sends a form for each record, as Python encodes it', async () => {
    const payload = {
      name: jmespath('name'),
      tags: jmespath('tags'),
      on: true,
      no: jmespath('not_null(x)'),
    };
    const input = [
      { name: 'a&b=c é', tags: [1, 2] },
      { name: 'z', tags: null },
    ];
    const { requests, written } = await send(input, { payload });
    expect(requests.map(({ body }) => body)).toEqual([
      'name=a%26b%3Dc+%C3%A9&tags=1&tags=2&on=True',
      'name=z&on=True',
    ]);
    expect(requests[0]).toMatchObject({ method: 'POST', url: '/v1/items' });
    expect(requests[0].headers['content-type']).toMatch(/^application\/x-www-form-urlencoded/);
    expect(written).toEqual(input);
  });

  const labelled = (type) => ({ headers: { 'Content-Type': type } });
  const flat = { payload: { x: jmespath('a.b') } };

  test.each([
    [{}, {}, '{"a":{"b":1}}', JSON_TYPE],
    [{ format: 'json' }, {}, '{"a":{"b":1}}', JSON_TYPE],
    [{ format: 'form' }, {}, 'a=%7B%22b%22%3A1%7D', FORM],
    [{ payload: { x: jmespath('a'), y: null } }, {}, '{"x":{"b":1},"y":null}', JSON_TYPE],
    [{ payload: { x: [{ y: sql('`a.b` + 1') }] } }, {}, '{"x":[{"y":2}]}', JSON_TYPE],
    [{ payload: jmespath('{ all: @ }') }, {}, '{"all":{"a":{"b":1}}}', JSON_TYPE],
    [{ payload: jmespath("'text'") }, {}, '"text"', JSON_TYPE],
    [flat, labelled(JSON_TYPE), '{"x":1}', JSON_TYPE],
    [{ ...flat, extra_headers: { 'content-type': 'a/b+json' } }, {}, '{"x":1}', 'a/b+json'],
    [{ ...flat, format: 'form' }, labelled(JSON_TYPE), 'x=1', FORM],
    [{ ...flat, format: 'json' }, labelled(FORM), '{"x":1}', JSON_TYPE],
    [{ ...flat, method: 'DELETE' }, {}, 'x=1', FORM],
    [{ method: 'DELETE' }, labelled(JSON_TYPE), '', undefined],
    [{ method: 'GET' }, {}, '', undefined],
  ])('with %j and %j sends %j', async (options, connection, body, type) => {
    const input = [{ a: { b: 1 }, __$$msg_id: '0', __$$opcode: 'c' }];
    const { requests } = await send(input, options, { connection });
    expect(requests).toMatchObject([{ body, method: options.method ?? 'POST' }]);
    expect(requests[0].headers['content-type']).toBe(type);
  });

  test.each([
    jmespath('emial'),
    jmespath('lower(emial)'),
    jmespath('no || emial'),
    sql('trim(emial)'),
  ])('rejects a record that lacks the field of %j', async (to) => {
    const ran = await send([{ email: 'a' }, { emial: null }], { payload: { to }, format: 'json' });
    expect(ran.requests).toMatchObject([{ body: '{"to":null}' }]);
    expect(linesIn(ran, 'dead.jsonl')[0].errorMessage).toContain("'emial'. Did you mean 'email'?");
  });

  test.each([
    jmespath("concat(['users/', id])"),
    jmespath("['users', id] | join('/', map(&to_string(@), @))"),
    jmespath("concat(['users/', no || id])"),
    jmespath("join('/', ['users', to_string(id)])"),
    jmespath("replace('users/ID', 'ID', to_string(id))"),
    sql("replace('users/ID', 'ID', id)"),
    sql("'users/' || id"),
    sql("concat('users/', id)"),
    sql("printf('users/%s', coalesce(no, id))"),
    sql("case when 1 then 'users/' || id end"),
  ])('deletes only the user that %j names', async (endpoint) => {
    const bad = [{}, ...[null, '', ' ', '.', '..', '7/orders', '/', [], {}].map((id) => ({ id }))];
    const input = [...bad, { id: 0 }, { id: 'None' }, { id: 'a?b#c' }];
    const ran = await send(input, { method: 'DELETE', endpoint });
    expect(ran.requests.map(({ url }) => url)).toEqual(
      ['0', 'None', 'a%3Fb%23c'].map((id) => `/v1/users/${id}`),
    );
    expect(linesIn(ran, 'dead.jsonl')[0].errorMessage).toContain('is missing, null or blank');
  });

  test.each([
    [sql("'users/' || cast(id as integer)"), '7'],
    [jmespath("concat(['users/', left(hash(id), `4`)])"), '902b'],
  ])('makes no id of a missing one in %j', async (endpoint, id) => {
    const input = [{}, { id: null }, { id: '' }, { id: '7' }];
    const { requests } = await send(input, { method: 'DELETE', endpoint });
    expect(requests).toMatchObject([{ url: `/v1/users/${id}` }]);
  });

  test('sends no path in which an earlier step has left a gap', async () => {
    const input = ['users/None', 'users/null/cart', 'users/', 'users/7'].map((path) => ({ path }));
    const { requests } = await send(input, { method: 'DELETE', endpoint: jmespath('path') });
    expect(requests).toMatchObject([{ url: '/v1/users/7' }]);
  });

  test('sends no DELETE without its whole query', async () => {
    const options = { method: 'DELETE', extra_query_parameters: { id: jmespath('id') } };
    const { requests } = await send([{}, { id: '' }, { id: [] }, { id: 0 }], options);
    expect(requests).toMatchObject([{ url: '/v1/items?id=0' }]);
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
    const paths = [
      'users/7',
      '//x/y',
      '@x',
      'a?b#c',
      '%2e%2e/é',
      '..\\x',
      '../x',
      'a/.',
      null,
      '',
      'a/',
    ];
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
    [{ body: { a: 1 } }, {}, /no key 'body'. Did you mean 'payload'/],
    [{ paylaod: { a: 1 } }, {}, /Did you mean 'payload'/],
    [{ headers: { a: 1 } }, {}, /Did you mean 'extra_headers'/],
    [{ payload: { a: { expression: 'a' } } }, {}, /An expression has two keys/],
    [{ payload: { a: { expresion: 'a', language: 'sql' } } }, {}, /An expression has two keys/],
    [{ method: 'GET', payload: { a: 1 } }, {}, /A GET has no body/],
    [{}, labelled('text/xml'), /Content-Type is text\/xml/],
    [{ format: 'form', extra_headers: { 'content-type': JSON_TYPE } }, {}, /format is form/],
    [{ endpoint: 'users/{id}' }, {}, /Braces are not filled in/],
    [{ endpoint: sql("'users?id=' || id") }, {}, /extra_query_parameters/],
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
