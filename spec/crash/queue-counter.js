// Counts the records of an MQTT session or a RabbitMQ queue by key, in a store.
import { connect as connectToAmqp } from 'amqplib';
import { connect as connectToMqtt } from 'mqtt';
import { shard, start, unbatch } from 'rx-sluice';
import { readAmqp } from 'rx-sluice/amqp';
import { readMqtt } from 'rx-sluice/mqtt';
import { openSqlite, sqlState } from 'rx-sluice/sql';

const { port, queue, session, file } = JSON.parse(process.argv[2]);
const options = { batchSize: 20, flushMs: 10, decode: ({ data }) => JSON.parse(data).id };

async function onAmqp() {
  const connection = await connectToAmqp(`amqp://127.0.0.1:${port}`, { recovery: true });
  return readAmqp(connection, { ...options, queue });
}

function onMqtt() {
  const lasting = { clientId: session, clean: false, manualConnect: true };
  const client = connectToMqtt(`mqtt://127.0.0.1:${port}`, lasting);
  return readMqtt(client, { ...options, topic: `${session}/#`, id: (id) => id });
}

function count(id, { state }) {
  state.value = (state.value ?? 0) + 1;
  process.send(id);
}

const state = sqlState(openSqlite(file), 'counts');
const counting = shard((id) => id % 7, count, { state });
const handle = start((queue ? await onAmqp() : onMqtt()).pipe(unbatch(), counting));
process.on('disconnect', () => process.exit(1));
process.on('message', () => handle.drain());
await handle.done;
process.exit(0);
