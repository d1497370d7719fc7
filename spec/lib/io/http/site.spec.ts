import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { sendJson } from '../../../../lib/io/http/reply.js';
import { serveSite } from '../../../../lib/io/http/site.js';
import { ask } from '../../apps/monitor/support.js';

const echo = (method, rest = {}) => ({
  method,
  ...rest,
  answer: (_, response, { params, query, caller }) =>
    sendJson(response, 200, { method, params, query: [...query], caller }),
});

const routes = {
  '/things/:thing/:part': [echo('GET'), echo('POST')],
  '/open': echo('GET', { isPublic: true }),
  '/broken': { method: 'GET', answer: () => Promise.reject(new Error('password=sesame')) },
};

async function site(options = {}) {
  const { address, close } = await serveSite('site', options, routes);
  onTestFinished(close);
  return async (path, request?) => {
    const { body, ...rest } = await ask(address, path, request);
    return { ...rest, ...JSON.parse(body) };
  };
}

test('any text comes through a parameter and the query unchanged', async () => {
  const get = await site();
  const texts = fc.string({ unit: 'binary', minLength: 1 }).filter((text) => !/^\.\.?$/.test(text));
  await fc.assert(
    fc.asyncProperty(texts, async (text) => {
      const encoded = encodeURIComponent(text);
      const { params, query } = await get(`/things/${encoded}/b?${encoded}=${encoded}`);
      expect({ params, query }).toEqual({
        params: { thing: text, part: 'b' },
        query: [[text, text]],
      });
    }),
    { seed: 1, numRuns: 50, examples: [['a/b?c#d%'], ['__proto__'], ['\0'], [':part']] },
  );
});

test('a path has a route for each method', async () => {
  const get = await site();
  expect(await get('/things/a/b', { method: 'POST' })).toMatchObject({ method: 'POST' });
  expect(await get('/things/a/b', { method: 'PUT' })).toMatchObject({
    status: 405,
    error: 'Use GET or POST.',
    headers: { allow: 'GET, POST' },
  });
});

test.each([
  ['/things/a', 404],
  ['/things/a/', 404],
  ['/things/a/b/c', 404],
  ['/constructor', 404],
  ['/OPEN', 404],
  ['/open/', 404],
  ['/things/%E0%A4/b', 400],
])('%s is a %i', async (path, status) => {
  expect(await (await site())(path)).toMatchObject({ status });
});

test("the caller is the token's name", async () => {
  const as = (token) => ({ headers: { authorization: `Bearer ${token}` } });
  const named = await site({ tokens: { ada: 'one', ci: 'two' } });
  expect(await named('/things/a/b', as('two'))).toMatchObject({ caller: 'ci' });
  expect(await named('/things/a/b', as('ada'))).toMatchObject({ status: 401 });
  expect(await named('/open')).toMatchObject({ caller: 'anonymous' });
  const single = await site({ token: 'one' });
  expect(await single('/things/a/b', as('one'))).toMatchObject({ caller: 'token' });
});

test('an unexpected error goes to onInternalError, and not to the client', async () => {
  const onInternalError = vi.fn();
  const get = await site({ onInternalError });
  expect(await get('/broken')).toMatchObject({
    status: 500,
    error: 'The request could not be handled.',
  });
  await get('/nowhere');
  expect(onInternalError.mock.calls).toEqual([[new Error('password=sesame')]]);
});
