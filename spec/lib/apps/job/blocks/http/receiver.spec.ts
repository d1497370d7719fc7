import { describe, expect, test } from 'vitest';
import { prepareJob } from '../../../../../support/jobs.js';
import { addressIn, deadLetter, linesIn, showId, startEndless, use } from '../shared/helpers.js';

const receiver = (options = {}) => use('http.receiver', { port: 0, ...options });
const post = async (url, body, headers = {}) =>
  (await fetch(url, { method: 'POST', body, headers })).status;

describe('http.receiver', () => {
  test('listens on loopback, and answers once the records are finished', async () => {
    const { logs, written } = await startEndless({ input: receiver(), steps: [showId] });
    const url = await addressIn(logs);
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
    expect(await post(`${url}/any/path`, '[{"a":1},{"a":2}]')).toBe(200);
    expect(written).toMatchObject([
      { a: 1, id: '0' },
      { a: 2, id: '1' },
    ]);
  });

  test('outlives what is not JSON, and rejects what is no object', async () => {
    const started = await startEndless({ input: receiver(), ...deadLetter });
    const url = await addressIn(started.logs);
    expect(await post(url, '{oops')).toBe(400);
    expect(await post(url, '[7,{"a":1}]')).toBe(200);
    expect(started.written).toEqual([{ a: 1 }]);
    expect(linesIn(started, 'dead.jsonl')).toMatchObject([{ value: '7' }]);
  });

  test('asks for its token, path and size', async () => {
    const input = receiver({ token: 's3cret', path: '/in', max_body_bytes: 10 });
    const { logs } = await startEndless({ input });
    const url = await addressIn(logs);
    const headers = { authorization: 'Bearer s3cret' };
    expect(await post(url, '{}')).toBe(401);
    expect(await post(`${url}/other`, '{}', headers)).toBe(404);
    expect(await post(url, '{"a":"too long"}', headers)).toBe(413);
    expect(await post(url, '{}', headers)).toBe(200);
    expect(logs.join()).not.toContain('s3cret');
  });

  test('in a preview tells every sender to try again, and then frees its port', async () => {
    const { job, logs } = await prepareJob({ input: receiver() });
    const previewing = job.preview();
    const url = await addressIn(logs);
    for (const body of ['[]', '7', '{"a":1}']) expect(await post(url, body)).toBe(503);
    expect((await previewing)[0]).toMatchObject({ records: [{ a: 1 }], rejected: [{ value: 7 }] });
    await expect(post(url, '{}')).rejects.toThrow();
  });
});
