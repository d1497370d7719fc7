import fc from 'fast-check';
import { toAmqp } from 'rx-sluice/amqp';
import { expect, test } from 'vitest';
import { BrokerAway } from '../../../../lib/io/connector/inbox.js';
import { failureOf } from '../../../../lib/systems/amqp/client.js';
import { keepHeadersExact } from '../../../../lib/systems/amqp/exact-headers.js';
import { nextPrefetch } from '../../../../lib/systems/amqp/prefetch.js';

const usual = { prefetch: 1024, averageBytes: 1000, wanted: 10, ceiling: Infinity };

test.each([
  ['doubles while the pipeline takes all', { waitedMs: undefined }, 2048],
  ['stays while messages wait a little', { waitedMs: 100 }, 1024],
  ['falls to the pace of a slow pipeline', { waitedMs: 6000 }, 20],
  ['falls for large messages', { waitedMs: 100, averageBytes: 2 ** 20 }, 16],
])('the prefetch %s', (_, saturation, prefetch) => {
  expect(nextPrefetch({ ...usual, ...saturation })).toBe(prefetch);
});

test('the prefetch is never 0, which is no limit, and never grows past 16 MiB', () => {
  const saturations = fc.record({
    prefetch: fc.integer({ min: 1, max: 65_535 }),
    averageBytes: fc.integer({ min: 600, max: 2 ** 27 }),
    waitedMs: fc.option(fc.nat(20_000), { nil: undefined }),
    wanted: fc.integer({ min: 1, max: 100_000 }),
    ceiling: fc.constantFrom(1, 8, Infinity),
  });
  fc.assert(
    fc.property(saturations, (saturation) => {
      const next = nextPrefetch(saturation);
      expect(next).toBeGreaterThan(0);
      const bytes = next * saturation.averageBytes;
      expect(next === 1 || bytes <= (next > saturation.prefetch ? 2 ** 24 : 2 ** 25)).toBe(true);
    }),
  );
});

test.each([
  [404, `"NOT_FOUND - no queue 'a' in vhost '/'"`, false],
  [404, `"NOT_FOUND - home node 'rabbit@b' of durable queue 'a' is down or inaccessible"`, true],
  [403, '"ACCESS_REFUSED - read access to queue refused"', false],
  [undefined, 'Channel ended, no reply will be forthcoming', true],
])('the error %s %s is an outage: %s', (code, message, isOutage) => {
  const failure = failureOf('readAmqp', Object.assign(new Error(message), { code }));
  expect(failure instanceof BrokerAway).toBe(isOutage);
});

test.each([
  [1, Buffer.from([0xff])],
  [2, '\uFFFD'],
])("a header that is not UTF-8 keeps its bytes only on the reader's channel: %i", (ch, value) => {
  const table = '00000008' + '0161' + '53' + '00000001' + 'ff';
  const rest = Buffer.from(`0200010000001a${'003c'.padEnd(24, '0')}2000${table}ce`, 'hex');
  const connection = { rest, recvFrame: () => ({ fields: { headers: { a: '\uFFFD' } } }) };
  keepHeadersExact({ connection, ch, once() {} });
  expect(connection.recvFrame().fields.headers).toEqual({ a: value });
});

test.each([{}, { queue: 'a', exchange: 'b' }, { queue: 'a', routingKey: 'b' }])(
  'toAmqp refuses the place %j',
  (place) => {
    const connection = { createConfirmChannel() {}, waitForConnect() {} };
    expect(() => toAmqp(connection, place)).toThrow('give either queue, or exchange');
  },
);
