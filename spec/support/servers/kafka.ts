import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { program } from './programs.js';
import { freePort } from './ports.js';
import { HOST, startServer } from './server.js';

const exec = promisify(execFile);

/** A small heap, and only the compiler that is quick to start. */
const QUICK = ['-Xmx384m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-XX:-UsePerfData'];
const logging = (level, logger = 'defaultLogLevel') =>
  `-Dorg.slf4j.simpleLogger.${logger}=${level}`;
const LOGS = [logging('error'), logging('info', 'log.kafka.server.KafkaRaftServer')];

export const LOGIN = { username: 'reader', password: 'a secret' };

/** Runs one of Kafka's own programs, and gives what it prints. */
export async function kafkaTool(main, args, input = '') {
  const { path, env } = await program('kafka');
  const running = exec(path, [...QUICK, logging('error'), main, ...args], { env });
  running.child.stdin.end(input);
  return (await running).stdout;
}

/**
 * Starts Apache's broker as a cluster of one node. With `keystore`, the path of a PEM file with a key
 * and its certificate, it also takes `LOGIN` by SASL over TLS at `securePort`.
 */
export async function startKafka({ keystore = '', jvm = QUICK } = {}) {
  const [controllerPort, securePort] = [await freePort(), await freePort()];
  const { username, password } = LOGIN;
  const secure = keystore && [
    'sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512',
    'listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule ' +
      `required user_${username}="${password}";`,
    'listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;',
    'ssl.keystore.type=PEM',
    `ssl.keystore.location=${keystore}`,
  ];

  function configure(dir, port) {
    const open = [
      `PLAINTEXT://${HOST}:${port}`,
      ...(secure ? [`SASL_SSL://${HOST}:${securePort}`] : []),
    ];
    const lines = [
      ...['process.roles=broker,controller', 'node.id=1', `log.dirs=${join(dir, 'data')}`],
      `listeners=${open},CONTROLLER://${HOST}:${controllerPort}`,
      `advertised.listeners=${open}`,
      'controller.listener.names=CONTROLLER',
      'listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL',
      `controller.quorum.voters=1@${HOST}:${controllerPort}`,
      ...['offsets.topic.num.partitions=1', 'offsets.topic.replication.factor=1'],
      ...['num.partitions', 'replication.factor', 'min.isr'].map(
        (one) => `transaction.state.log.${one}=1`,
      ),
      ...['group.initial.rebalance.delay.ms=0', 'group.min.session.timeout.ms=100'],
      ...['log.cleaner.dedupe.buffer.size=2097152', 'log.cleaner.backoff.ms=100'],
      ...['auto.create.topics.enable=false', 'log.index.size.max.bytes=65536'],
      ...(secure || []),
    ];
    writeFileSync(join(dir, 'server.properties'), lines.join('\n'));
    return join(dir, 'server.properties');
  }

  const server = await startServer('kafka', {
    prepare: (dir) =>
      kafkaTool('kafka.tools.StorageTool', [
        ...['format', '--cluster-id', 'cngtc2x1aWNlLXRlc3RzMQ', '--config', configure(dir, 1)],
        ...(secure ? ['--add-scram', `SCRAM-SHA-512=[name=${username},password=${password}]`] : []),
      ]),
    args: (dir, port) => [...jvm, ...LOGS, 'kafka.Kafka', configure(dir, port)],
    ready: /Kafka Server started/,
  });
  return Object.assign(server, { securePort, address: `${HOST}:${server.port}` });
}
