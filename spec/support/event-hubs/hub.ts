import { once } from 'node:events';
import rhea from 'rhea';

const HOST = '127.0.0.1';
const FIRST_ENQUEUED_AT = Date.UTC(2024, 0, 1);

/** Each partition's events are a second apart. Offsets differ from sequence numbers, as in Azure. */
export const enqueuedAt = (sequence) => new Date(FIRST_ENQUEUED_AT + 1000 * sequence);
const offsetOf = (sequence) => String(8 * sequence);

const sequenceAt = {
  'x-opt-offset': (offset) => offset / 8,
  'x-opt-sequence-number': (sequence) => sequence,
  'x-opt-enqueued-time': (time) => (time - FIRST_ENQUEUED_AT) / 1000,
};

/**
 * A stand-in for one event hub with one consumer group, on loopback, for the real SDK to read from.
 * `partitions` holds each one's bodies: an array, or anything with `length` and `at`.
 */
export async function startHub(partitions) {
  const container = rhea.create_container();
  container.sasl_server_mechanisms.enable_anonymous();
  const readers = new Set();
  const sockets = new Set();

  const hub = {
    /** How many events were sent, to all readers. */
    sent: 0,
    /** How many times a reader has attached to a partition. */
    attached: 0,
    /** How many times a reader has detached, or confirmed that it was. */
    detached: 0,
    /** If set, the AMQP error with which readers are turned away. */
    refusal: undefined,
    /** The sequence number before which all partitions have deleted their events. */
    oldest: 0,
    /** How many more events the readers have asked for. */
    credit: () => [...readers].reduce((sum, { link }) => sum + link.credit, 0),
    add(partition, ...bodies) {
      partitions[partition].push(...bodies);
      readers.forEach(feed);
    },
    /** Does to a partition's readers what the service does when another consumer takes it. */
    steal(partition) {
      for (const reader of readers) {
        if (reader.partition !== partition) continue;
        readers.delete(reader);
        reader.link.close({ condition: 'amqp:link:stolen', description: 'A new receiver came.' });
      }
    },
    cut: () => sockets.forEach((socket) => socket.destroy()),
    async stop() {
      hub.cut();
      await once(server.close(), 'close');
    },
  };

  function feed(reader) {
    const { link, partition } = reader;
    const bodies = partitions[partition];
    // rhea counts credit down only as it writes, which is later.
    const hasCredit = () => link.sendable() && reader.sent < link.delivery_count + link.credit;
    reader.next = Math.max(reader.next, hub.oldest);
    while (readers.has(reader) && reader.next < bodies.length && hasCredit()) {
      link.send(eventOf(bodies.at(reader.next), reader.next++));
      reader.sent++;
      hub.sent++;
    }
  }

  function attach(link, partition) {
    if (hub.refusal) return link.close(hub.refusal);
    // A reader with an epoch shuts out those with a lower one or none, and takes over from the rest.
    const epoch = link.properties['com.microsoft:epoch'] ?? -1;
    if ([...readers].some((other) => other.partition === partition && other.epoch > epoch)) {
      const description = "Receiver 'a' with a higher epoch '1' already exists.";
      return link.close({ condition: 'amqp:link:stolen', description });
    }
    if (epoch >= 0) hub.steal(partition);
    const next = firstWanted(link, partitions[partition]);
    const reader = { link, partition, epoch, next, sent: 0 };
    readers.add(reader);
    hub.attached++;
    for (const event of ['sendable', 'settled']) link.on(event, () => feed(reader));
    link.on('sender_close', () => {
      readers.delete(reader);
      hub.detached++;
    });
  }

  container.on('connection_open', ({ connection }) => ignoreLateFrames(connection));
  container.on('receiver_open', ({ receiver }) => echoEnds(receiver));
  container.on('sender_open', ({ sender }) => {
    echoEnds(sender);
    const [, partition] = /\/Partitions\/(\d+)$/.exec(sender.source.address) ?? [];
    if (partition) attach(sender, Number(partition));
  });
  // Requests to `$cbs`, which takes any token, and to `$management`.
  container.on('message', ({ message, connection }) => {
    const isReplyLink = ({ name, target }) => [name, target?.address].includes(message.reply_to);
    connection.find_sender(isReplyLink)?.send({
      correlation_id: message.message_id,
      application_properties: { 'status-code': 200 },
      body: describe(partitions, message.application_properties.partition, hub.oldest),
    });
  });
  container.on('disconnected', ({ connection }) => {
    for (const reader of readers) if (reader.link.connection === connection) readers.delete(reader);
  });

  const server = container.listen({ host: HOST, port: 0, tcp_no_delay: true });
  server.on('connection', (socket) => {
    sockets.add(socket.setNoDelay().on('close', () => sockets.delete(socket)));
  });
  await once(server, 'listening');
  const { port } = server.address();
  return Object.assign(hub, { port, connectionString: connectionStringFor(port) });
}

export const connectionStringFor = (port) =>
  `Endpoint=sb://${HOST}:${port};SharedAccessKeyName=test;SharedAccessKey=test;` +
  'EntityPath=hub;UseDevelopmentEmulator=true';

/** The SDK still answers events that arrive after it has ended their session. rhea would hang up. */
function ignoreLateFrames(connection) {
  for (const method of ['on_disposition', 'on_flow']) {
    const handle = connection[method].bind(connection);
    connection[method] = (frame) => connection.remote_channel_map[frame.channel] && handle(frame);
  }
}

function echoEnds(link) {
  link.set_source(link.source);
  link.set_target(link.target);
}

function firstWanted({ source }, bodies) {
  const filter = source.filter['apache.org:selector-filter:string'];
  const [, field, value] = /(x-opt-[\w-]+) > '(.+)'/.exec(filter.value ?? filter);
  return value === '@latest'
    ? bodies.length
    : Math.max(0, Math.floor(sequenceAt[field](+value)) + 1);
}

function eventOf(body, sequence) {
  return {
    body: rhea.message.data_section(
      Buffer.isBuffer(body) ? body : Buffer.from(JSON.stringify(body)),
    ),
    message_annotations: {
      'x-opt-sequence-number': rhea.types.wrap_long(sequence),
      'x-opt-offset': offsetOf(sequence),
      'x-opt-enqueued-time': enqueuedAt(sequence),
    },
  };
}

function describe(partitions, partition, oldest) {
  if (partition === undefined) return { partition_ids: partitions.map((_, id) => String(id)) };
  const { length } = partitions[partition];
  return {
    partition,
    begin_sequence_number: oldest,
    last_enqueued_sequence_number: length - 1,
    last_enqueued_offset: length === 0 ? '-1' : offsetOf(length - 1),
    is_partition_empty: length === 0,
  };
}
