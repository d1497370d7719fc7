// Our batches against the client's own codec, and what a partition makes of a reply.
import * as kafka from '@platformatic/kafka';
import fc from 'fast-check';
import { readKafka, toKafka } from 'rx-sluice/kafka';
import { describe, expect, it } from 'vitest';
import { isTransient } from '../../../../lib/systems/kafka/errors.js';
import { optionsOfClient } from '../../../../lib/systems/kafka/internals.js';
import { deal } from '../../../../lib/systems/kafka/reading/assignment.js';
import { Partition } from '../../../../lib/systems/kafka/reading/partition.js';
import { Progress } from '../../../../lib/systems/kafka/reading/progress.js';
import { pack } from '../../../../lib/systems/kafka/wire/pack.js';
import { messageMaker } from '../../../../lib/systems/kafka/writing/messages.js';
import { partitionOfKey } from '../../../../lib/systems/kafka/writing/partitioner.js';

const PLACE = { topic: 't', partition: 0 };
const STAMP = { producerId: 7n, producerEpoch: 0, sequence: 0 };
const bytes = fc.uint8Array({ maxLength: 200 }).map((array) => Buffer.from(array));
const field = fc.option(bytes);
const messages = fc.array(
  fc.record({
    key: field,
    value: field,
    timestamp: fc.integer({ min: 0, max: 8.64e15 }),
    headers: fc
      .array(
        fc.tuple(
          fc.constantFrom('a', 'é', '__proto__', ''),
          fc.array(field, { minLength: 1, maxLength: 2 }),
        ),
        { maxLength: 3 },
      )
      .map(Object.fromEntries),
  }),
  { minLength: 1, maxLength: 8 },
);
const make = messageMaker('test', {
  topic: 't',
  key: ({ key }) => key,
  encode: ({ value }) => value,
  headers: ({ headers }) => headers,
  timestamp: ({ timestamp = 0 }) => timestamp,
});
const packed = (list, codec = 'none') =>
  pack(
    kafka,
    list.map((one, at) => make(one, at, 0)),
    codec,
    STAMP,
  );

function partitionWith(batches, { from = 0, aborted = [] } = {}) {
  const partition = new Partition(kafka, PLACE, from);
  partition.add({ records: Buffer.concat(batches), aborted, end: Infinity });
  return partition;
}

/** A batch of these values at an offset, as a broker would have it. */
function stored(offset, values, { attributes = 0, producerId = 7n } = {}) {
  const batch = packed(values.map((value) => ({ value })));
  batch.writeBigInt64BE(BigInt(offset));
  batch.writeInt16BE(attributes, 21);
  batch.writeBigInt64BE(producerId, 43);
  batch.writeUInt32BE(kafka.crc32c(batch.subarray(21)), 17);
  return batch;
}

const valuesOf = (partition, most = Infinity) =>
  partition.take(most, Infinity).map(({ value }) => String(value));

describe('a batch', () => {
  it('comes back as it went, in each compression', () => {
    fc.assert(
      fc.property(messages, fc.constantFrom('none', 'gzip', 'snappy', 'lz4'), (list, codec) => {
        const read = partitionWith([packed(list, codec)]).take(Infinity, Infinity);
        expect(read).toEqual(list.map((one, offset) => ({ ...PLACE, offset, ...one })));
      }),
    );
  });

  it("is what the client's own codec reads", () => {
    fc.assert(
      fc.property(messages, (list) => {
        const { records, firstTimestamp } = kafka.readRecordsBatch(kafka.Reader.from(packed(list)));
        expect(
          records.map((one) => [one.key, one.value, Number(firstTimestamp + one.timestampDelta)]),
        ).toEqual(list.map(({ key, value, timestamp }) => [key, value, timestamp]));
      }),
    );
  });

  const resealed = (batch, change) => {
    change(batch);
    batch.writeInt32BE(batch.length - 12, 8);
    batch.writeUInt32BE(kafka.crc32c(batch.subarray(21)), 17);
    return partitionWith([batch]);
  };

  it.each([
    ['counts too few messages', (batch) => batch.writeInt32BE(1, 57)],
    ['has an offset past its last', (batch) => batch.writeInt32BE(0, 23)],
  ])('is refused if it %s', (_, change) => {
    expect(() => valuesOf(resealed(stored(0, ['a', 'b']), change))).toThrow('a batch is damaged');
  });

  it.each([
    ['snappy', 2, 'ffffffff0700'],
    ['zstd', 4, `28b52ffd0058${'02001000'.repeat(2100)}010000`],
  ])('is refused if its %s asks for too much memory', (codec, attributes, hex) => {
    const batch = Buffer.concat([stored(0, ['a']).subarray(0, 61), Buffer.from(hex, 'hex')]);
    const partition = resealed(batch, () => batch.writeInt16BE(attributes, 21));
    expect(() => valuesOf(partition)).toThrow(`its ${codec} cannot be unpacked`);
  });

  it('is refused if a byte of it has changed', () => {
    const batch = stored(0, ['abc']);
    batch[batch.length - 2] ^= 1;
    expect(() => valuesOf(partitionWith([batch]))).toThrow('a batch is damaged');
  });
});

describe('a partition', () => {
  it('gives each message from its offset on once, however a reply is cut and taken', () => {
    const whole = Buffer.concat([
      stored(0, ['0', '1', '2']),
      stored(7, ['7']),
      stored(8, ['8', '9']),
    ]);
    fc.assert(
      fc.property(
        fc.nat(9),
        fc.nat(whole.length),
        fc.integer({ min: 1, max: 4 }),
        (from, cut, most) => {
          const partition = partitionWith([whole.subarray(0, cut)], { from });
          const taken = valuesOf(partition, most);
          partition.add({ records: whole, aborted: [], end: 10 });
          while (partition.hasBatches) taken.push(...valuesOf(partition, most));
          expect(taken.map(Number)).toEqual([0, 1, 2, 7, 8, 9].filter((offset) => offset >= from));
          expect([partition.position, partition.bufferedBytes]).toEqual([10, 0]);
        },
      ),
    );
  });

  it("leaves out an aborted transaction, but not its producer's next or another's beside it", () => {
    const [inside, marker] = [{ attributes: 16 }, { attributes: 48 }];
    const batches = [
      stored(0, ['aborted'], inside),
      stored(1, ['other'], { ...inside, producerId: 8n }),
      stored(2, ['aborted'], inside),
      stored(3, ['marker'], marker),
      stored(4, ['next'], inside),
      stored(5, ['marker'], marker),
    ];
    const partition = partitionWith(batches, { aborted: [{ producerId: 7n, firstOffset: 0 }] });
    expect([valuesOf(partition), partition.position]).toEqual([['other', 'next'], 6]);
  });
});

it('an offset passes only an unbroken run of finished messages', async () => {
  const order = fc.shuffledSubarray([0, 1, 2, 3, 4, 5], { minLength: 6 });
  const offsets = [0, 1, 5, 6, 10, 11, 13];
  await fc.assert(
    fc.asyncProperty(order, async (turns) => {
      let saved = 0;
      const progress = new Progress((offset) => (saved = offset));
      const track = (at) =>
        progress.track([{ offset: offsets[at] }, { offset: offsets[at + 1] }], offsets[at + 2]);
      const [deliveries, finished] = [[0, 2, 4].map(track), new Set()];
      for (const at of turns) {
        const delivery = deliveries[at >> 1];
        await (finished.has(at ^ 1) ? delivery.finish() : delivery.finishPart([at & 1]));
        finished.add(at);
        expect(saved).toBe(offsets.find((_, index) => !finished.has(index)));
        expect(progress.unfinished).toBe(6 - finished.size);
      }
    }),
  );
});

it("a key gets the partition that the client's partitioner for Java gives", () => {
  fc.assert(
    fc.property(bytes, fc.integer({ min: 1, max: 1000 }), (key, count) => {
      expect(partitionOfKey(key, count)).toBe(kafka.compatibilityPartitioner({}, key) % count);
    }),
  );
});

it('a leader deals each partition to one member that wants it, and evenly', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 5 }), fc.nat(20), (count, partitions) => {
      const members = Array.from({ length: count }, (_, at) => ({
        memberId: `${at}`,
        rank: `${at}`,
        topics: ['t'],
      }));
      const places = Array.from({ length: partitions }, (_, partition) => ({
        topic: 't',
        partition,
      }));
      const hands = deal([{ memberId: 'x', rank: '', topics: ['u'] }, ...members], places);
      expect(hands.get('x')).toEqual([]);
      for (const [at, { memberId }] of members.entries())
        expect(hands.get(memberId)).toEqual(
          places.filter(({ partition }) => partition % count === at),
        );
    }),
  );
});

describe('the client', () => {
  const options = { clientId: 'c', bootstrapBrokers: ['127.0.0.1:1'], groupId: 'g' };

  it.each(['Consumer', 'Producer', 'Admin'])('%s shows its options', (kind) => {
    expect(optionsOfClient('test', new kafka[kind]({ ...options }))).toMatchObject(options);
  });

  it('is refused with what would change the messages, and is not used', () => {
    const { stringDeserializers: deserializers, stringSerializers: serializers } = kafka;
    expect(() =>
      readKafka(new kafka.Consumer({ ...options, deserializers }), { topic: 't' }),
    ).toThrow(
      "readKafka does not use the client's deserializers. Make the client without that, and give decode.",
    );
    expect(() => toKafka(new kafka.Producer({ ...options, serializers }), { topic: 't' })).toThrow(
      'give encode',
    );
  });

  it('has errors that pass, and errors that do not', () => {
    const failed = (cause) => new kafka.NetworkError('Connection failed.', { cause });
    const coded = (code) => failed(Object.assign(new Error(code), { code }));
    const answer = (code) => new kafka.ResponseError(0, 7, { '/': [code, null] }, {});
    const hungUp = new kafka.AuthenticationError('No mechanism.', { cause: failed() });
    expect(
      [failed(), coded('ECONNREFUSED'), answer(6), failed(hungUp)].map(isTransient),
    ).not.toContain(false);
    const lasting = [
      coded('DEPTH_ZERO_SELF_SIGNED_CERT'),
      coded('ERR_TLS_CERT_ALTNAME_INVALID'),
      answer(29),
      failed(answer(58)),
    ];
    expect(lasting.map(isTransient)).not.toContain(true);
  });
});
