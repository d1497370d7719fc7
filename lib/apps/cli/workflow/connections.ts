// A URL may hold a password, so an error gives only its host and port.
import type { Kysely } from 'kysely';
import { messageOf, SluiceError } from '../../../base/errors.js';
import { checkArgument } from '../../../base/options.js';
import { connectToNats, natsServerAt } from '../../../systems/nats/client.js';
import { connectToRedis } from '../../../systems/redis/client.js';
import {
  onDemand,
  wordRule,
  type BrokerOptions,
  type WorkflowBroker,
} from '../../workflow/index.js';
import { UsageError } from '../command/exit.js';

interface Opened<Thing> {
  readonly value: Thing;
  readonly close: () => unknown;
}

const CONNECT_TIMEOUT_MS = 10_000;

function urlOf(text: string, schemes: RegExp, mistake: string): URL {
  if (schemes.test(text) && URL.canParse(text)) {
    const url = new URL(text);
    // An unescaped `/`, `?` or `#` in a password would make its start the host or the port.
    const isWhole = !(url.pathname + url.hash).includes('@') && !/^[^=]*@/.test(url.search);
    if (isWhole && !/%(?![\da-f]{2})/i.test(url.username + url.password)) return url;
  }
  throw new UsageError(`${mistake} In a password, percent-encode any of / ? # and %.`);
}

const cannotConnect = (system: string, { host }: URL, error: unknown): SluiceError =>
  new SluiceError(`Cannot connect to ${system} at ${host}: ${messageOf(error)}`);

/** A path is left for the service to open. */
export async function openDatabase(where: string): Promise<Opened<string | Kysely<unknown>>> {
  if (!/:\/\/|\bpassword=/.test(where)) return { value: where, close: () => undefined };
  const mistake = '--database takes the path of a SQLite file, or a postgres:// URL.';
  const url = urlOf(where, /^postgres(ql)?:\/\//, mistake);
  const { Kysely, PostgresDialect } = await import('kysely');
  const { openPool } = await import('../../../systems/postgres/connect.js');
  const pool = await openPool({
    connectionString: where,
    fallback_application_name: 'sluice',
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
  }).catch((error: unknown) => {
    throw error instanceof SluiceError ? error : cannotConnect('PostgreSQL', url, error);
  });
  return { value: new Kysely({ dialect: new PostgresDialect({ pool }) }), close: () => pool.end() };
}

export async function openBroker(
  where: string,
  options: BrokerOptions,
): Promise<Opened<WorkflowBroker>> {
  if (options.name !== undefined)
    checkArgument('The command', '--broker-name', options.name, wordRule);
  const mistake = '--broker takes a nats://, tls://, redis:// or rediss:// URL.';
  const url = urlOf(where, /^(nats|tls|rediss?):\/\/[^/]/, mistake);
  if (url.protocol.startsWith('redis')) {
    const { redisBroker } = await onDemand.redisBroker();
    const redis = await connectToRedis('Redis', url);
    return { value: redisBroker(redis, options), close: redis.disconnect.bind(redis) };
  }
  const { natsBroker } = await onDemand.natsBroker();
  const { connection } = await connectToNats('NATS', natsServerAt(url), {
    timeoutMs: CONNECT_TIMEOUT_MS,
  });
  return { value: natsBroker(connection, options), close: () => connection.close() };
}
