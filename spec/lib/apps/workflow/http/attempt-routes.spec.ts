import { expect, test, vi } from 'vitest';
import { attemptUrl } from '../../../../../lib/apps/workflow/model/container-protocol.js';
import { orderOf, serve, workOf } from '../kubernetes/work.js';

async function call(url, key, body = undefined) {
  const response = await fetch(url, {
    method: body === undefined ? 'GET' : 'POST',
    headers: { authorization: `Bearer ${key}`, 'content-type': 'application/json' },
    body: typeof body === 'object' ? JSON.stringify(body) : body,
  });
  return { status: response.status, ...(await response.json()) };
}

const NOTHING = { first: 0, events: [] };
const eventsOf = (...events) => ({ first: 0, events });
const statusesAt = async (url, key) => {
  const calls = [call(url, key), call(`${url}/order`, key), call(`${url}/reports`, key, NOTHING)];
  return (await Promise.all(calls)).map(({ status }) => status);
};

test('a container gets its order, and its report is passed on', async () => {
  const work = workOf(orderOf({ input: { n: 1 } }));
  const { url, key } = await serve(work);
  expect(await call(`${url}/order`, key)).toEqual({
    status: 200,
    version: 1,
    takesLog: true,
    order: work.orders[0],
  });

  const outcome = { status: 'succeeded', result: 2 ** 60 };
  const body = { first: 3, events: [{ type: 'slice', payload: null }], outcome };
  expect(await call(`${url}/reports`, key, body)).toEqual({ status: 200 });
  expect(work.reports).toEqual([{ kind: 'attempt', jobId: 'job/1', attempt: 1, ...body }]);
});

test("a key opens only its own attempt, and the site's token opens none", async () => {
  const others = [orderOf({ attempt: 2 }), orderOf({ jobId: 'other' })];
  const work = workOf(orderOf(), ...others);
  const { serviceUrl, url, key } = await serve(work);
  for (const other of others) {
    expect(await statusesAt(attemptUrl(serviceUrl, other), key)).toEqual([401, 401, 401]);
  }
  expect(await statusesAt(url, 'site')).toEqual([401, 401, 401]);
  expect(await statusesAt(`${url}.0`, key)).toEqual([404, 404, 404]);
  expect(work.reports).toEqual([]);
});

test('an attempt that has ended is gone, and one that has just begun is not', async () => {
  const work = workOf(orderOf());
  const { serviceUrl, url, key } = await serve(work);
  work.orders.length = 0;
  expect(await statusesAt(url, key)).toEqual([410, 410, 410]);

  const next = orderOf({ attempt: 2 });
  work.orders.push(next);
  expect(await statusesAt(attemptUrl(serviceUrl, next), work.keyOf(next))).toEqual([200, 200, 200]);
});

test('checks and reports do not read the input', async () => {
  const work = workOf(orderOf());
  const { url, key } = await serve(work);
  vi.spyOn(work, 'orderOf');
  await Promise.all([call(url, key), call(`${url}/reports`, key, NOTHING)]);
  expect(work.orderOf).not.toHaveBeenCalled();
});

test.each([
  ['{"first":', 400, 'Bad JSON at line 1'],
  ['null', 400, 'body takes an object'],
  [{ events: [] }, 400, 'body.first takes a whole number'],
  [{ first: 0, events: {} }, 400, 'body.events takes an array'],
  [{ ...NOTHING, jobId: 'other' }, 400, 'body.jobId'],
  [eventsOf(null), 400, 'body.events.0 takes an object'],
  [eventsOf({ type: 'a' }), 400, 'body.events.0.payload'],
  [eventsOf({ type: 'succeeded', payload: 1 }), 400, 'body.events.0.type'],
  [eventsOf({ type: 'a\0', payload: 1 }), 400, 'body.events.0.type'],
  [eventsOf({ type: '\ud800', payload: 1 }), 400, 'body.events.0.type'],
  [{ ...NOTHING, outcome: null }, 400, 'body.outcome takes an object'],
  [{ ...NOTHING, outcome: { status: 'lost', error: 'a' } }, 400, "'succeeded' or 'failed'"],
  [{ ...NOTHING, outcome: { status: 'succeeded' } }, 400, 'body.outcome.result'],
  [eventsOf({ type: 'a', payload: 'x'.repeat(999) }), 413, "event 'a' is over the limit"],
  [{ ...NOTHING, outcome: { status: 'succeeded', result: 'x'.repeat(999) } }, 413, 'The result'],
  [{ first: 500, events: [{ type: 'a', payload: 1 }] }, 413, 'maxFanOut'],
  [' '.repeat(101_001), 413, 'over 101000 bytes'],
])('wrong report %# is refused', async (body, status, words) => {
  const work = workOf(orderOf());
  const { url, key } = await serve(work);
  const error = expect.stringContaining(words);
  expect(await call(`${url}/reports`, key, body)).toEqual({ status, error });
  expect(work.reports).toEqual([]);
});

test('an error is made fit for the database', async () => {
  const work = workOf(orderOf());
  const { url, key } = await serve(work);
  const outcome = { status: 'failed', error: `\0${'x'.repeat(5000)}`, isFinal: true };
  await call(`${url}/reports`, key, { ...NOTHING, outcome });
  expect(work.reports[0].outcome).toEqual({ ...outcome, error: `\uFFFD${'x'.repeat(1998)}…` });
});
