import { deserialize, serialize } from 'node:v8';
import { expect, test } from 'vitest';
import { packError, unpackError } from '../../../../lib/strategies/pool/packed-error.js';

const sent = (thrown) => unpackError(deserialize(serialize(packError(thrown))));

test.each(['text', 7, null, undefined, { code: 1 }, [1]])('a thrown %j stays as it is', (value) => {
  expect(sent(value)).toEqual(value);
});

test('fields stay, and one that cannot be cloned is described', () => {
  const error = Object.assign(new TypeError('no'), { retryAfterMs: 5, retry() {} });
  expect({ ...sent(error) }).toEqual({ retryAfterMs: 5, retry: '[Function: retry]' });
  expect(sent(error)).toBeInstanceOf(TypeError);
  expect(sent(error).stack).toBe(error.stack);
});

test('a name and a code that are inherited stay', () => {
  const error = new DOMException('late', 'TimeoutError');
  expect(sent(error)).toMatchObject({ name: 'TimeoutError', message: 'late', code: 23 });
});

test('the errors of an AggregateError keep their codes', () => {
  const error = new AggregateError([Object.assign(new Error('one'), { code: 'E_ONE' })]);
  expect(sent(error).errors[0].code).toBe('E_ONE');
});

test('an error may be its own cause', () => {
  const error = new Error('round');
  error.cause = error;
  expect(sent(error).cause).toBe('Error: round');
});
