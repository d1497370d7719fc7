import { describe, expect, onTestFinished, test } from 'vitest';
import { serve } from '../../../../../support/http.js';
import { runJob } from '../../../../../support/jobs.js';
import { use } from '../shared/helpers.js';

const ALL = [{ id: 1 }, { id: 2 }, { id: 3 }];
const from = (offset) => ALL.slice(Number(offset), Number(offset) + 2);

/** `page` is given a request's query, and gives the body, or the body and the headers. */
async function read(page, options = {}, steps = []) {
  const { url, close } = await serve((request, reply) => {
    const query = Object.fromEntries(new URL(request.url, url).searchParams);
    const { body, headers } = page(query);
    const isKnown = query.key === 'secret' && request.headers.authorization === 'me';
    reply.writeHead(isKnown ? 200 : 401, headers).end(JSON.stringify(body));
  });
  onTestFinished(close);
  const given = { headers: { authorization: 'me' }, query_parameters: { key: 'secret' } };
  const connections = { api: { type: 'http', base_uri: url, ...given } };
  const input = use('http.read', { connection: 'api', endpoint: 'items', ...options });
  return (await runJob({ input, steps }, { connections })).written;
}

describe('http.read', () => {
  // A count from 0 would give the records of a resumed or later run the ids of earlier ones.
  test('gives each record an id that no other record of any run has', async () => {
    const keep = use('add_field', {
      field: 'seen',
      language: 'jmespath',
      expression: '"__$$msg_id"',
    });
    const run = () => read(() => ({ body: ALL }), {}, [keep]);
    const ids = [...(await run()), ...(await run())].map(({ seen }) => seen);
    expect(ids).toEqual(new Array(6).fill(expect.stringMatching(/^[\da-f-]{36}$/)));
    expect(new Set(ids).size).toBe(6);
  });

  const link = '</items?at=0>; rel="first", </items?at=2>; rel="next"';
  test.each([
    ['a Link header', {}, ({ at = 0 }) => ({ body: from(at), headers: at ? {} : { link } })],
    [
      'a relative link',
      {},
      ({ at = 0 }) => ({ body: from(at), headers: at ? {} : { link: '<items?at=2>; rel=next' } }),
    ],
    ['a URL', {}, ({ at = 0 }) => ({ body: { results: from(at), next: at ? null : '?at=2' } })],
    [
      'a cursor',
      { records: 'found.rows', next: 'meta.after', cursor_parameter: 'at' },
      ({ at = 0 }) => ({ body: { found: { rows: from(at) }, meta: at ? {} : { after: 2 } } }),
    ],
    ['no page that is said to be all', {}, () => ({ body: { data: ALL, total: 3, more: false } })],
    ['numbers', { page_parameter: 'page' }, ({ page }) => ({ body: from(2 * (page - 1)) })],
    ['offsets', { offset_parameter: 'at' }, ({ at }) => ({ body: { data: from(at) } })],
  ])('follows %s', async (_, options, page) => {
    expect(await read(page, options)).toEqual(ALL);
  });

  test.each([
    [{ data: ALL, has_more: true }, {}, "by its field 'has_more', more pages follow"],
    [{ data: ALL, meta: { nextCursor: 'c' } }, {}, "by its field 'nextCursor'"],
    [{ records: ALL, offset: 'itr1' }, {}, "by its field 'offset'"],
    [{ data: ALL, meta: { paging: { total: 4 } } }, {}, "by its field 'total'"],
    [{ data: ALL, has_more: true }, { next: 'typo', cursor_parameter: 'c' }, "field 'has_more'"],
    [{ data: ALL, next: 'c' }, {}, 'set next and cursor_parameter'],
    [{ data: ALL, next: 'https://127.0.0.1:1/items' }, {}, 'is on another server'],
    [{ data: ALL, next: 'https://[' }, {}, 'is no valid URL'],
    [ALL, { page_parameter: 'p' }, "the API ignores 'p'"],
    [[1, 2], {}, 'has 1 for a record'],
    [ALL, { page_parameter: 'p', next: 'next' }, 'Give one of'],
    [ALL, { cursor_parameter: 'p' }, 'It needs next'],
  ])('refuses %j with %j', async (body, options, problem) => {
    await expect(read(() => ({ body }), options)).rejects.toThrow(problem);
  });
});
