import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { OptionError } from 'rx-sluice';
import { receiveHttp } from 'rx-sluice/http';
import { describe, expect, it, vi } from 'vitest';
import { stageOf, throwing, upTo } from '../../support/flow.js';
import { begin, post, receiver } from './receiver.js';

const lines = { 'content-type': 'application/x-ndjson' };
const inCharset = (name) => ({ 'content-type': `application/json; charset=${name}` });
const zipped = (coding) => ({ 'content-encoding': coding });
const two = [{ a: 1 }, { a: 'é' }];
const nested = (depth) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`;

describe('formats', () => {
  it.each([
    ['an object', '{"a":1}', {}, [{ a: 1 }]],
    ['an array', JSON.stringify(two), {}, two],
    ['an indented array with a BOM', `\uFEFF${JSON.stringify(two, null, 2)}\n`, {}, two],
    ['JSON Lines', '{"a":1}\n{"a":"é"}\n', lines, two],
    ['unlabelled JSON Lines with CRLF and gaps', '\r\n{"a":1}\r\n \r\n{"a":"é"}', {}, two],
    ['an integer past 2^53', '{"a":9007199254740993}', {}, [{ a: 9007199254740993n }]],
    ['Latin-1', Buffer.from('{"a":"Köln"}', 'latin1'), inCharset('ISO-8859-1'), [{ a: 'Köln' }]],
    ['cp1252', Buffer.from('{"a":"\x80"}', 'latin1'), inCharset('"windows-1252"'), [{ a: '€' }]],
    ['UTF-16', Buffer.from(JSON.stringify(two), 'utf16le'), inCharset('utf-16le'), two],
    [
      'UTF-16 with a big-endian mark',
      Buffer.from('\uFEFF{}', 'utf16le').swap16(),
      inCharset('utf-16'),
      [{}],
    ],
    ['gzip', gzipSync(JSON.stringify(two)), zipped('gzip'), two],
    ['deflate', deflateSync(JSON.stringify(two)), zipped('deflate'), two],
    ['Brotli', brotliCompressSync(JSON.stringify(two)), zipped('br'), two],
    ['an empty array', '[]', {}, []],
    ['no lines', '', lines, []],
    ['the deepest nesting', nested(256), {}, [JSON.parse(nested(256))]],
    ['brackets in a string', { a: `"${'['.repeat(300)}` }, {}, [{ a: `"${'['.repeat(300)}` }]],
  ])('takes %s', async (_, body, headers, records) => {
    const { post, batches } = await receiver();
    expect(await post(body, headers)).toMatchObject({ status: 200, records: records.length });
    expect(batches.flat()).toEqual(records);
  });

  it.each([
    ['[\n {"a":1},\n {"a":nope}\n]', {}, 400, 'Bad JSON at line 3, column 7: invalid symbol.'],
    ['{"a":1}\n\n{"a":2,}\n', {}, 400, 'line 3, column 8'],
    ['{"a":1\n{"a":2}\n', lines, 400, 'line 1, column 7: close brace expected'],
    [`{"a":${'9'.repeat(10_001)}}`, {}, 400, 'over 10,000 characters'],
    ['', {}, 400, 'line 1, column 1: value expected'],
    [nested(257), {}, 400, 'line 1, column 1281: nested over 256 deep'],
    [Buffer.from('{"a":"é"}', 'latin1'), {}, 400, 'not UTF-8'],
    ['{}', zipped('gzip'), 400, 'not compressed as'],
    [gzipSync('{}').subarray(0, -4), zipped('gzip'), 400, 'not compressed as'],
    [gzipSync('{}'.padEnd(11 * 2 ** 20)), zipped('gzip'), 413, 'over 10485760 bytes'],
    ['{}', zipped('compress'), 415, 'gzip, deflate, br'],
    ['{}', inCharset('ebcdic'), 415, 'charset is unknown'],
    ['[{"a":1},7]', {}, 422, 'Record 2: A record must be a JSON object, but got 7.'],
  ])('takes nothing of bad body %#, and goes on', async (body, headers, status, says) => {
    const { post, batches } = await receiver();
    const error = expect.stringContaining(says);
    expect(await post(body, headers)).toMatchObject({ status, error });
    await post({ next: true });
    expect(batches).toEqual([[{ next: true }]]);
  });
});

describe('size', () => {
  const limit = 10 * 2 ** 20;

  it('takes 10 MB, and refuses a byte more before it is sent', async () => {
    const { url, post } = await receiver();
    expect(await post('{}'.padEnd(limit))).toMatchObject({ status: 200 });
    const { sending, answer } = begin(url, { 'content-length': limit + 1 });
    sending.flushHeaders();
    expect(await answer).toMatchObject({ status: 413 });
  });

  it('refuses a chunked body as soon as it passes the limit', async () => {
    const { url } = await receiver({ maxBodyBytes: 100, maxPendingBytes: 100 });
    const { sending, answer } = begin(url);
    sending.write(' '.repeat(60));
    sending.write(' '.repeat(41));
    expect(await answer).toMatchObject({ status: 413, error: 'The body is over 100 bytes.' });
  });

  it('is heard by a client that reads only once it has sent everything', async () => {
    const { host, port } = await receiver({ maxBodyBytes: 100 });
    const socket = connect(port, host).pause();
    socket.write(`POST / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n`);
    socket.write(`Content-Length: ${limit}\r\n\r\n`);
    if (!socket.write(Buffer.alloc(limit))) await once(socket, 'drain');
    expect((await socket.toArray()).join('')).toMatch(/^HTTP\/1.1 413/);
  });
});

describe('guards', () => {
  it('demands the token', async () => {
    const { post, batches } = await receiver({ token: 's3cret' });
    for (const authorization of ['', 'Bearer', 'Bearer s3cre', 'Bearer s3crets', 'Basic s3cret']) {
      const headers = { 'www-authenticate': 'Bearer' };
      expect(await post({}, { authorization })).toMatchObject({ status: 401, headers });
    }
    expect(await post({}, { authorization: 'bearer s3cret' })).toMatchObject({ status: 200 });
    expect(batches).toHaveLength(1);
  });

  it('takes only POST and PUT, at its path', async () => {
    const { url } = await receiver({ path: '/in' });
    expect(await post(`${url}?from=a`, {}, {}, 'PUT')).toMatchObject({ status: 200 });
    expect(await post(`${url}ner`, {})).toMatchObject({ status: 404 });
    expect(await post(url, '', {}, 'GET')).toMatchObject({ status: 405 });
  });

  it('verifies the bytes as they were sent, before it parses them', async () => {
    const sign = (body) => createHmac('sha256', 'key').update(body).digest('hex');
    const { post } = await receiver({ verify: async (raw, { sig }) => sign(raw) === sig });
    const body = '\uFEFF{ "a" : 1.0 }';
    expect(await post(body, { sig: sign(body) })).toMatchObject({ status: 200 });
    expect(await post('{bad', { sig: sign(body) })).toMatchObject({ status: 401 });
  });

  it.each([throwing(new Error('key')), () => 'false'])('trusts only true', async (verify) => {
    const { post } = await receiver({ verify });
    const error = 'The signature is missing or wrong.';
    expect(await post({})).toMatchObject({ status: 401, error });
  });

  it.each([
    [{}, /port takes .* or null to mount/],
    [{ port: 0, path: 'in' }, /path takes/],
    [{ port: null, host: '::1' }, /need a port/],
    [{ port: 0, maxBodyBytes: 2, maxPendingBytes: 1 }, /at least maxBodyBytes/],
    [{ port: 0, token: '' }, /token takes/],
    [{ port: 0, token: 's3cret\n' }, /^(?!.*s3cret).*token takes/],
  ])('refuses the options %j', (options, says) => {
    expect(() => receiveHttp(options)).toThrow(OptionError);
    expect(() => receiveHttp(options)).toThrow(says);
  });
});

describe('decode', () => {
  const decode = async (value, { unit = '' }) => {
    if (value < 0) throw new Error('negative');
    return `${value}${unit}`;
  };

  it('makes the records, and refuses a request with a bad one', async () => {
    const { post, batches } = await receiver({ decode });
    expect(await post([1, -2])).toMatchObject({ status: 422, error: 'Record 2: negative' });
    await post([3, 4], { unit: 'kg' });
    expect(batches).toEqual([['3kg', '4kg']]);
  });

  it('gives a bad value to onError before it answers, and counts it', async () => {
    const onError = vi.fn();
    const { post, batches, run } = await receiver({ decode, onError });
    expect(await post([1, -2, 3])).toMatchObject({ status: 200, records: 2, rejected: 1 });
    expect(await post([-4])).toMatchObject({ status: 200, records: 0, rejected: 1 });
    expect(onError.mock.calls.map(([{ value }]) => value)).toEqual([-2, -4]);
    expect(batches).toEqual([['1', '3']]);
    expect(stageOf(run.stats(), 'receiveHttp').failed).toBe(2);
  });

  it('refuses a request with over 10,000 bad values', async () => {
    const { post } = await receiver({ decode: throwing('no'), onError: 'skip' });
    expect(await post(upTo(10_001))).toMatchObject({ status: 422 });
  });

  it.each([
    ['fail', 'negative'],
    [throwing(new Error('disk full')), 'disk full'],
  ])('answers 503 when onError fails the run', async (onError, says) => {
    const { post, run } = await receiver({ decode, onError });
    expect(await post([1, -2])).toMatchObject({ status: 503 });
    await expect(run.done).rejects.toThrow(says);
  });
});
