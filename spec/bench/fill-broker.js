// Fills an MQTT session or a RabbitMQ queue, in a process whose memory is not measured.
import { connect } from 'amqplib';
import { connectAsync } from 'mqtt';
import { batch, pull, run } from 'rx-sluice';
import { toAmqp } from 'rx-sluice/amqp';
import { toMqtt } from 'rx-sluice/mqtt';

const [url, name, count] = process.argv.slice(2);

function* records() {
  for (let id = 1; id <= Number(count); id++) yield { id, text: `record ${id}` };
}

const fill = (sink) => run(pull(records).pipe(batch(), sink));

if (url.startsWith('amqp')) {
  const connection = await connect(url, { recovery: true, noDelay: true });
  await (await connection.createChannel()).assertQueue(name);
  await fill(toAmqp(connection, { queue: name }));
  await connection.close();
} else {
  const founder = await connectAsync(url, { clientId: name, clean: false });
  await founder.subscribeAsync(name, { qos: 1 });
  await founder.endAsync();
  const client = await connectAsync(url, { protocolVersion: 5 });
  await fill(toMqtt(client, { topic: name }));
  await client.endAsync();
}
