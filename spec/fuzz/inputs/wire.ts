// What Kafka and PostgreSQL send, damaged.
import * as kafka from '@platformatic/kafka';
import fc from 'fast-check';
import { AT } from '../../../lib/systems/kafka/wire/layout.js';
import { pack } from '../../../lib/systems/kafka/wire/pack.js';
import { mutated, oneOf } from './bytes.js';

const integer = (value, bytes) => Buffer.from(value.toString(16).padStart(2 * bytes, '0'), 'hex');
const joined = (...parts) => Buffer.concat(parts.flat(3).map((part) => Buffer.from(part)));

const field = fc.option(oneOf(['', 'a', 'é😀', 'ab'.repeat(400)]).map(Buffer.from));
const message = fc
  .record({
    key: field,
    value: field,
    timestamp: fc.nat(),
    headers: fc.array(fc.tuple(oneOf(['a', '__proto__']).map(Buffer.from), field), {
      maxLength: 2,
    }),
  })
  .map((one) => ({ ...one, headers: one.headers.flat(), valueLength: one.value?.length ?? -1 }));

const STAMP = { producerId: 7n, producerEpoch: 0, sequence: 0 };
const packed = (messages, codec) => pack(kafka, messages, codec, STAMP);
const messages = fc.array(message, { minLength: 1, maxLength: 5 });

/** Node 20 cannot compress Zstandard, but a frame may hold its bytes as they are, or repeat one. */
const zstdFrame = (bytes, repeats) =>
  joined(
    [[0x28, 0xb5, 0x2f, 0xfd, 0, 0x58]].map(Buffer.from),
    Array.from({ length: repeats }, () => Buffer.from([2, 0, 0x10, 0])),
    integer(8 * bytes.length + 1, 3).reverse(),
    bytes,
  );

function javaSnappy(bytes) {
  const block = kafka.compressionsAlgorithms.snappy.compressSync(bytes);
  const head = Buffer.from('\x82SNAPPY\0\0\0\0\x01\0\0\0\x01', 'latin1');
  return joined(head, integer(block.length, 4), block);
}

const recoded = (codec, encode) => (list) => {
  const plain = packed(list, 'none');
  plain.writeInt16BE(codec, AT.attributes);
  return joined(plain.subarray(0, AT.records), encode(plain.subarray(AT.records)));
};

const PACKERS = [
  ...['none', 'none', 'gzip', 'snappy', 'lz4'].map((codec) => (list) => packed(list, codec)),
  recoded(2, javaSnappy),
  recoded(4, (bytes) => zstdFrame(bytes, 0)),
  recoded(4, (bytes) => zstdFrame(bytes, 1)),
];

/** With a right length and checksum, as from a faulty producer, the damage gets to the decoders. */
function sealed(batch) {
  if (batch.length < AT.records) return batch;
  batch.writeInt32BE(batch.length - AT.leaderEpoch, AT.length);
  batch.writeUInt32BE(kafka.crc32c(batch.subarray(AT.attributes)), AT.crc);
  return batch;
}

const batch = fc.tuple(messages, oneOf(PACKERS)).map(([list, packer]) => sealed(packer(list)));

export const kafkaReplies = fc.oneof(mutated(batch), {
  weight: 4,
  arbitrary: mutated(batch).map(sealed),
});

const cell = oneOf(['n', 'u', ...['', 'a', 'é😀'].map((text) => Buffer.from(text))]).map((one) =>
  typeof one === 'string' ? one : ['t', integer(one.length, 4), one],
);
const row = (tag) => fc.tuple(cell, cell).map((cells) => joined(tag, integer(2, 2), cells));
const column = (name) => [integer(1, 1), `${name}\0`, integer(25, 4), integer(2 ** 32 - 1, 4)];
const OID = integer(1, 4);

export const RELATION = joined('R', OID, 's\0t\0d', integer(2, 2), ['a', 'b'].map(column));
export const BEGIN = joined('B', integer(16, 8), integer(0, 8), integer(1, 4));
export const COMMIT = joined('C\0', integer(16, 8), integer(32, 8), integer(0, 8));
export const INSERT = joined('I', OID, 'N', integer(2, 2), 'nn');

export const pgoutputMessages = mutated(
  fc.oneof(
    oneOf([RELATION, BEGIN, COMMIT, joined('T', integer(1, 4), '\0', OID)]),
    row('N').map((cells) => joined('I', OID, cells)),
    row('K').map((old) => joined('D', OID, old)),
    fc.tuple(row('O'), row('N')).map((rows) => joined('U', OID, rows)),
  ),
  ['t', 'n', 'u', 'N', 'K', '\0'],
);
