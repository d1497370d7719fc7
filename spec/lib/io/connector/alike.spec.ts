import { Readable } from 'node:stream';
import { inspect } from 'node:util';
import { readAmqp, toAmqp } from 'rx-sluice/amqp';
import { readEventHub } from 'rx-sluice/event-hubs';
import { readJsonLines, readStdin } from 'rx-sluice/files';
import { readMqtt, toMqtt } from 'rx-sluice/mqtt';
import { readJetStream, toJetStream } from 'rx-sluice/nats';
import { deadLetterStream, readRedisStream, toRedis, toRedisStream } from 'rx-sluice/redis';
import { checkpointTable, deadLetterTable, readSql, toSql } from 'rx-sluice/sql';
import { expect, it, vi } from 'vitest';
import { all } from '../../../support/files.js';

const takingClients = {
  ...{ readAmqp, toAmqp, readMqtt, toMqtt },
  ...{ readEventHub, readJetStream, toJetStream },
  ...{ deadLetterStream, readRedisStream, toRedis, toRedisStream },
  ...{ checkpointTable, deadLetterTable, readSql, toSql },
};

it.each(Object.entries(takingClients))(
  '%s does not quote a URL given for its client',
  (name, make) => {
    const attempt = vi.fn(make);
    expect(() => attempt('db://me:hunter2@host')).toThrow(new RegExp(`^${name}: .* got a string`));
    expect(inspect(attempt.mock.results[0].value)).not.toContain('hunter2');
  },
);

it.each(['csv', 'json-lines'])('readStdin names itself for a bad option of %s', (format) => {
  expect(() => readStdin({ format, batchSize: 0 })).toThrow(/^readStdin: batchSize/);
});

it('readJsonLines awaits decode, as the other sources do', async () => {
  const onError = vi.fn();
  const decode = async (value) => (value === 2 ? Promise.reject(new Error('even')) : value);
  const source = readJsonLines(Readable.from(['1\n2\n3']), { decode, onError });
  expect(await all(source)).toEqual([1, 3]);
  expect(onError.mock.calls[0][0].error.message).toMatch(/line 2: .*even/);
});

it('a long integer is found beside a string with millions of escapes', async () => {
  const line = `["${'\\n'.repeat(5e6)}\\" 12345678901234567", 12345678901234567]`;
  const [[text, integer]] = await all(readJsonLines([line]));
  expect([text.slice(-19), integer]).toEqual(['" 12345678901234567', 12345678901234567n]);
});
