import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from './ports.js';
import { program } from './programs.js';
import { HOST, startServer } from './server.js';

/**
 * `settings` are lines of its file. It saves its sessions when it is told to end, which is what
 * `kill()` does, and queues any number of messages for them.
 */
export function startMosquitto(settings = []) {
  return startServer('mosquitto', {
    args(dir, port) {
      const lines = [
        ...[`listener ${port} ${HOST}`, 'allow_anonymous true', `user ${userInfo().username}`],
        ...['persistence true', `persistence_location ${dir}/`, 'max_queued_messages 0'],
        ...['set_tcp_nodelay true', 'connection_messages false', ...settings],
      ];
      writeFileSync(join(dir, 'mosquitto.conf'), lines.join('\n') + '\n');
      return ['-c', 'mosquitto.conf'];
    },
    ready: /mosquitto version \S+ running/,
    crash: 'SIGTERM',
  });
}

const ERLANG_HOST = HOST.replaceAll('.', ',');

/** Erlang's port mapper. Left to itself, Erlang starts one that listens everywhere and stays for good. */
async function startEpmd(port, env) {
  const child = spawn('epmd', ['-d', '-d', '-address', HOST, '-port', port], { env });
  const killNow = () => child.kill('SIGKILL');
  process.on('exit', killNow);
  await new Promise((resolve, reject) => {
    child.stderr.on('data', (chunk) => /entering the main select/.test(chunk) && resolve());
    child.on('error', reject).on('close', () => reject(new Error('epmd did not start.')));
  });
  return async () => {
    process.off('exit', killNow);
    if (killNow()) await once(child, 'exit');
  };
}

/** `settings` are lines of its file. `evaluate(code)` runs Erlang in the server. */
export async function startRabbitMq(settings = []) {
  const { path, env: found } = await program('rabbitmq-server');
  const [epmdPort, distributionPort] = [String(await freePort()), String(await freePort())];
  const env = {
    ...found,
    PATH: [dirname(path), found.PATH].join(delimiter),
    ERL_EPMD_PORT: epmdPort,
    ERL_EPMD_ADDRESS: HOST,
    // For every Erlang that it starts. Idle schedulers would otherwise spin.
    ERL_AFLAGS:
      `-kernel inet_dist_use_interface {${ERLANG_HOST}} -start_epmd false ` +
      '+S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none',
    RABBITMQ_NODENAME: 'rabbit@localhost',
    RABBITMQ_DIST_PORT: distributionPort,
    RABBITMQ_LOGS: '-',
    // Its script then gives way to Erlang, which so gets the signals.
    RUNNING_UNDER_SYSTEMD: 'true',
  };
  const stopEpmd = await startEpmd(epmdPort, env);
  const server = await startServer('rabbitmq-server', {
    prepare(dir, _path, options) {
      // Without it, Erlang asks the system's resolver, through processes that can outlive a kill.
      const hosts = `{lookup, [file]}.\n{host, {${ERLANG_HOST}}, ["localhost"]}.\n`;
      writeFileSync(join(dir, 'inetrc'), hosts);
      options.env = Object.assign(env, {
        ERL_INETRC: join(dir, 'inetrc'),
        HOME: dir,
        RABBITMQ_CONF_ENV_FILE: join(dir, 'none'),
        RABBITMQ_CONFIG_FILE: join(dir, 'rabbitmq.conf'),
        RABBITMQ_ENABLED_PLUGINS_FILE: join(dir, 'plugins'),
        RABBITMQ_MNESIA_BASE: join(dir, 'data'),
        RABBITMQ_LOG_BASE: dir,
        ERL_CRASH_DUMP_SECONDS: '0',
      });
    },
    args(dir, port) {
      const lines = [`listeners.tcp.1 = ${HOST}:${port}`, ...settings];
      writeFileSync(join(dir, 'rabbitmq.conf'), lines.join('\n') + '\n');
      return [];
    },
    ready: /Server startup complete/,
  }).catch(async (error) => {
    await stopEpmd();
    throw error;
  });
  const stopServer = server.stop;
  return Object.assign(server, {
    async evaluate(code) {
      const tool = join(dirname(path), 'rabbitmqctl');
      const ports = { RABBITMQ_CTL_DIST_PORT_MIN: '0', RABBITMQ_CTL_DIST_PORT_MAX: '0' };
      return (await promisify(execFile)(tool, ['eval', code], { env: { ...env, ...ports } }))
        .stdout;
    },
    stop: () => stopServer().finally(stopEpmd),
  });
}
