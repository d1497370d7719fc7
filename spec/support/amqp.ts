import { connect } from 'amqplib';
import { idIn, startTap } from './tap.js';

let queues = 0;

export const parse = ({ data }) => JSON.parse(data.toString());

export async function connectTo({ host, port }, { heartbeat = 0 } = {}) {
  const recovery = { initialDelay: 20, maxDelay: 200 };
  const url = `amqp://${host}:${port}?heartbeat=${heartbeat}`;
  return (await connect(url, { noDelay: true, recovery })).on('error', () => undefined);
}

/** A connection with a new durable queue, which has `records`. Each has its `id` as its message's. */
export async function openQueue(server, records = [], options = {}) {
  const connection = await connectTo(server);
  const queue = `q${process.pid}-${++queues}`;

  /** On a channel of its own, since the server may have been restarted. */
  async function using(work) {
    const channel = (await connection.createConfirmChannel()).on('error', () => undefined);
    try {
      return await work(channel);
    } finally {
      await channel.close().catch(() => undefined);
    }
  }
  const add = (more, properties = {}) =>
    using((channel) => {
      for (const record of more) {
        const data = Buffer.isBuffer(record) ? record : Buffer.from(JSON.stringify(record));
        channel.sendToQueue(queue, data, { messageId: record.id?.toString(), ...properties });
      }
      return channel.waitForConfirms();
    });
  await using((channel) => channel.assertQueue(queue, options));
  await add(records);

  return {
    queue,
    connection,
    using,
    add,
    info: () => using((channel) => channel.checkQueue(queue)),
    /** Takes out all that the queue has ready. */
    take: () =>
      using(async (channel) => {
        const messages = [];
        for (let one; (one = await channel.get(queue, { noAck: true }));) messages.push(one);
        return messages;
      }),
    async close() {
      await using((channel) => channel.deleteQueue(queue));
      await connection.close();
    },
  };
}

const [METHOD, BODY, DELIVER, ACK] = [1, 3, 0x3c_003c, 0x3c_0050];

/** Gives what splits a stream into frames, after `skip` bytes. */
function framesTo(see, skip = 0) {
  let rest = Buffer.alloc(0);
  return (bytes) => {
    rest = Buffer.concat([rest, bytes]);
    for (; rest.length >= skip + 7; skip = 0) {
      const end = skip + 7 + rest.readUInt32BE(skip + 3);
      if (rest.length <= end) return;
      see(rest[skip], rest.readUInt16BE(skip + 1), rest.subarray(skip + 7, end));
      rest = rest.subarray(end + 1);
    }
  };
}

/** Notes the ids of the records that the server has `sent`, and those that it has had `acknowledged`. */
export async function tapOn(server) {
  const [sent, acknowledged] = [new Set(), new Set()];
  const tap = await startTap(server, () => {
    /** By channel: the id of each unacknowledged tag, and the tag whose body comes next. */
    const [held, awaited] = [new Map(), new Map()];
    const down = framesTo((type, channel, frame) => {
      if (type === METHOD && frame.readUInt32BE(0) === DELIVER) {
        const tag = Number(frame.readBigUInt64BE(5 + frame[4]));
        if (tag === 1) held.set(channel, new Map());
        awaited.set(channel, tag);
      } else if (type === BODY && awaited.has(channel)) {
        held.get(channel).set(awaited.get(channel), idIn(frame));
        sent.add(idIn(frame));
        awaited.delete(channel);
      }
    });
    const up = framesTo((type, channel, frame) => {
      if (type !== METHOD || frame.readUInt32BE(0) !== ACK) return;
      const [last, isMultiple] = [Number(frame.readBigUInt64BE(4)), frame[12] === 1];
      for (const [tag, id] of held.get(channel)) {
        if (tag > last || (tag < last && !isMultiple)) continue;
        acknowledged.add(id);
        held.get(channel).delete(tag);
      }
    }, 'AMQP0091'.length);
    return { up, down };
  });
  return { ...tap, sent, acknowledged };
}
