import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { asBytes, mutated, oneOf } from './inputs/bytes.js';
import { deepJson, JSON_TOKENS, misshapen, oddValue } from './inputs/data.js';
import { workflow } from './inputs/workflows.js';
import { demandAnswer } from './refusal.js';
import { sandbox } from './sandbox.js';
import { NO_TIMEOUT, search } from './search.js';

const post = (path, body) => ({ method: 'POST', path, body });
const get = (path) => ({ method: 'GET', path, body: {} });
const tune = (stage, settings) => post('/tune', { run: 1, stage, settings });

/** Requests to start from. The first of each gets a 2xx. `ID` is that of an instance. */
const SERVERS = {
  receiver: [post('/', { a: 1, b: { c: 'd' } }), post('/a?b', [{ a: 1 }, { a: [2] }])],
  monitor: [
    tune('work', { concurrency: 3, limit: 9 }),
    tune('line', { capacity: 9 }),
    ...['/pause', '/resume'].map((path) => post(path, { run: 1 })),
    ...['/', '/metrics'].map(get),
  ],
  workflows: [
    post('/api/workflows', workflow),
    post('/api/workflows/echo/instances', { input: { a: [1] }, idempotencyKey: 'a' }),
    ...['cancel', 'retry'].map((action) => post(`/api/instances/ID/${action}`, {})),
    ...[
      '/workflows/echo',
      '/instances?workflow=echo&status=failed&limit=5',
      '/instances?after=a',
      '/instances/ID/wait?timeoutMs=1',
      '/instances/ID/results?vertex=echo',
      '/instances/ID/jobs?vertex=echo&after=1',
      '/jobs/ID',
      '/audit?instanceId=ID&newestFirst=true&after=1',
      '/audit?jobId=ID&workflow=echo',
      '/attempts/ID/1/order',
    ].map((path) => get(`/api${path}`)),
  ],
};

const json = { 'content-type': 'application/json' };

const ODD_HEADERS = Object.entries({
  'content-type': ['', ';', 'text/plain', 'application/yaml', 'application/x-ndjson'],
  'content-length': ['-1', 'x', '1e3', '9999999', '99999999999999'],
  'content-encoding': ['gzip'],
  'transfer-encoding': ['chunked', 'x'],
  authorization: ['Bearer', 'Bearer é'],
  host: ['', '[', '[::1', ':', '127.0.0.1%a', '[::1%]'],
  origin: ['null', ''],
  ['__proto__']: ['a'],
  cookie: ['a'.repeat(20_000)],
}).flatMap(([name, values]) => values.map((value) => ({ ...json, [name]: value })));

const URL_PARTS = [
  ...['', '%', '%00', '%ff', '%ed%a0%80', '%2f', '%0a', '..', '//', '?', '#', '&a', "'", ' ', 'é'],
  ...['__proto__', 'constructor', '0', '-1', '1e9', '9'.repeat(30), 'a'.repeat(5000)],
];

const oddPath = (path) =>
  fc.tuple(fc.noBias(fc.nat(99)), oneOf(URL_PARTS), fc.boolean()).map(([at, odd, isAdded]) => {
    const parts = path.split(/(?<=[/?=&])|(?=[/?=&])/);
    const index = parts.length - 1 - (at % parts.length);
    return parts.with(index, (isAdded ? parts[index] : '') + odd).join('');
  });

const asJson = (values) => asBytes(values.map((value) => JSON.stringify(value)));
const sendable = ({ body, ...rest }) => ({
  ...rest,
  headers: json,
  bytes: Buffer.from(JSON.stringify(body)),
});

function near(request) {
  const body = fc.constant(request.body);
  const bytes = fc.oneof(
    { weight: 4, arbitrary: asJson(misshapen(body)) },
    { weight: 2, arbitrary: mutated(asJson(body), JSON_TOKENS) },
    asJson(oddValue),
    asBytes(deepJson),
  );
  const isPost = request.method === 'POST';
  return fc
    .oneof(
      { weight: isPost ? 12 : 0, arbitrary: fc.record({ bytes }) },
      { weight: isPost ? 2 : 12, arbitrary: fc.record({ path: oddPath(request.path) }) },
      { weight: 2, arbitrary: fc.record({ headers: oneOf(ODD_HEADERS) }) },
      fc.record({ method: oneOf(['GET', 'POST', 'PUT', 'DELETE', 'OPTIONS', 'BREW']) }),
    )
    .map((change) => ({ ...sendable(request), ...change }));
}

describe.each(Object.entries(SERVERS))('the %s server', (name, requests) => {
  it('answers with a 2xx or a clear 4xx, and goes on serving', NO_TIMEOUT, async () => {
    const ask = sandbox('servers', name);
    const demandServing = async () =>
      expect(await ask(sendable(requests[0]))).toMatchObject({ value: { status: 200 } });
    await demandServing();
    await search(fc.oneof(...requests.map(near)), async (input) => demandAnswer(await ask(input)));
    await demandServing();
  });
});
