// Fetch and Produce, with their batches left as bytes. These are the last versions with no tagged
// fields, which the client misreads when a broker names a partition's new leader in one.
import type { Reader, Writer } from '@platformatic/kafka';
import type { Connection, Kafka } from '../link.js';
import { byTopic, idOf, type Place } from '../message.js';
import type { Aborted } from './unpack.js';

export interface Wanted extends Place {
  readonly offset: number;
  readonly leaderEpoch: number;
  readonly mostBytes: number;
}

export interface Fetch {
  readonly wanted: readonly Wanted[];
  readonly waitMs: number;
  readonly mostBytes: number;
  readonly isolation: number;
}

export interface Fetched {
  readonly errorCode: number;
  /** The offset after its last message, and after the last that no open transaction holds back. */
  readonly end: number;
  readonly stableEnd: number;
  readonly start: number;
  readonly aborted: readonly Aborted[];
  readonly records: Buffer;
}

const ALL_REPLICAS = -1;
const NO_BYTES = Buffer.alloc(0);

export const listOf = <T>(reader: Reader, read: () => T): T[] =>
  reader.readArray(read, false, false);
const offsetIn = (reader: Reader): number => Number(reader.readInt64());

function putByTopic<T extends Place>(
  writer: Writer,
  places: readonly T[],
  put: (place: T) => unknown,
): Writer {
  const topics = byTopic(places, (place) => place);
  writer.appendInt32(topics.length);
  for (const { name, partitions } of topics) {
    writer.appendString(name, false).appendInt32(partitions.length);
    for (const place of partitions) {
      writer.appendInt32(place.partition);
      put(place);
    }
  }
  return writer;
}

function readByTopic<R>(reader: Reader, read: () => R): Map<string, R> {
  const replies = new Map<string, R>();
  listOf(reader, () => {
    const topic = reader.readString(false);
    listOf(reader, () => replies.set(idOf({ topic, partition: reader.readInt32() }), read()));
  });
  return replies;
}

function send<R>(
  connection: Connection,
  [key, version]: readonly [number, number],
  request: Writer,
  read: (reader: Reader) => R,
): Promise<R> {
  return new Promise((resolve, reject) => {
    const parse = (_id: number, _key: number, _version: number, reader: Reader) => read(reader);
    connection.send(
      key,
      version,
      () => request,
      parse,
      false,
      false,
      (error, reply) => {
        if (error) reject(error);
        else resolve(reply as R);
      },
    );
  });
}

/** Gives each partition's reply by `idOf`. */
export function fetchBatches(
  kafka: Kafka,
  connection: Connection,
  { wanted, waitMs, mostBytes, isolation }: Fetch,
): Promise<Map<string, Fetched>> {
  const [replica, leastBytes, session, sessionEpoch] = [-1, 1, 0, -1];
  const request = kafka.Writer.create();
  for (const field of [replica, waitMs, leastBytes, mostBytes]) request.appendInt32(field);
  request.appendInt8(isolation).appendInt32(session).appendInt32(sessionEpoch);
  putByTopic(request, wanted, (one) =>
    request
      .appendInt32(one.leaderEpoch)
      .appendInt64(BigInt(one.offset))
      .appendInt64(-1n)
      .appendInt32(one.mostBytes),
  );
  // No topics to forget, and no rack.
  request.appendInt32(0).appendString('', false);
  return send(connection, [1, 11], request, (reader) => {
    const errorCode = reader.skip(4).readInt16();
    if (errorCode !== 0) throw new kafka.ProtocolError(errorCode);
    return readByTopic(reader.skip(4), () => ({
      errorCode: reader.readInt16(),
      end: offsetIn(reader),
      stableEnd: offsetIn(reader),
      start: offsetIn(reader),
      aborted: listOf(reader, () => ({
        producerId: reader.readInt64(),
        firstOffset: offsetIn(reader),
      })),
      records: reader.skip(4).readNullableBytes(false) ?? NO_BYTES,
    }));
  });
}

/** Gives each partition's error code by `idOf`, once all replicas that are in step have its batch. */
export function produceBatches(
  kafka: Kafka,
  connection: Connection,
  batches: readonly (Place & { readonly bytes: Buffer })[],
  timeoutMs: number,
): Promise<Map<string, number>> {
  const request = kafka.Writer.create().appendString(null, false);
  request.appendInt16(ALL_REPLICAS).appendInt32(timeoutMs);
  putByTopic(request, batches, ({ bytes }) => request.appendBytes(bytes, false));
  return send(connection, [0, 7], request, (reader) =>
    readByTopic(reader, () => {
      const errorCode = reader.readInt16();
      // The batch's offset and time, and the start of the log.
      reader.skip(3 * 8);
      return errorCode;
    }),
  );
}
