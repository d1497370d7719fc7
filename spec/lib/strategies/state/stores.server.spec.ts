import Redis from 'ioredis';
import { redisState } from 'rx-sluice/redis';
import { sqlState } from 'rx-sluice/sql';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { itWritesInCommits } from '../../../sinks/sql/in-commits.js';
import { startDatabase, SYSTEMS } from '../../../support/databases.js';
import { upTo } from '../../../support/flow.js';
import { startRedis } from '../../../support/servers/index.js';
import { itIsAStoreOnAServer } from '../../systems/sql/store-on-a-server.js';
import { itIsABackend } from '../stores/backend-contract.js';
import { count, itKeepsState, itSurvives, through } from './behaviour.js';

let names = 0;

function itRidesOutARestart(server, open) {
  it('counts each record once through a restart of the server', async () => {
    const handler = async (n, context) => {
      if (n === 20) void server().restart();
      return count(n, context);
    };
    const counts = await through(upTo(200), (n) => n % 4, handler, { state: open('restart') });
    expect(counts.filter((total) => total >= 50)).toEqual([50, 50, 50, 50]);
  });
}

describe.each(SYSTEMS)('sqlState on %s', (system) => {
  let database;
  beforeAll(async () => void (database = await startDatabase(system)));
  afterAll(() => database.stop());
  const open = (name, options?) => sqlState(database.db, name, options);

  itKeepsState(() => open(`state ${names++}`), 8);
  itSurvives(open);
  if (system !== 'sqlite') itRidesOutARestart(() => database.server, open);

  itIsABackend(open);
  if (system !== 'sqlite') itWritesInCommits(system, () => database);
  if (system !== 'sqlite') itIsAStoreOnAServer(system, () => database);

  it('forgets and removes state that is older than ttlMs', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const options = { state: open('brief', { ttlMs: 1000 }) };
    await through('ab', String, count, options);
    vi.advanceTimersByTime(600);
    expect(await through('a', String, count, options)).toEqual([2]);
    vi.advanceTimersByTime(600);
    expect(await through('a', String, count, options)).toEqual([3]);
    const rows = database.db.selectFrom('rx_sluice_state').select(['version', 'key', 'state']);
    expect(await rows.where('name', '=', 'brief').execute()).toEqual([
      { version: 1, key: '"a"', state: '1:[3]' },
    ]);
  });

  it('serves more keys at once than one query takes', async () => {
    const options = { state: open('many'), concurrency: 1200 };
    await through(upTo(1200), Number, count, options);
    expect(new Set(await through(upTo(1200), Number, count, options))).toEqual(new Set([2]));
  });
});

describe('redisState', () => {
  let server, redis;
  beforeAll(async () => {
    server = await startRedis({ durable: true });
    redis = new Redis({ host: server.host, port: server.port }).on('error', () => undefined);
  });
  afterAll(() => redis.quit().finally(server.stop));
  const open = (name, options?) => redisState(redis, name, options);

  itKeepsState(() => open(`state ${names++}`), 8);
  itSurvives(open);
  itRidesOutARestart(() => server, open);

  it('lets Redis expire state after ttlMs', async () => {
    await through('a', String, count, { state: open('brief', { ttlMs: 3_600_000 }) });
    expect(await redis.pttl('sluice:state:brief:"a"')).toBeGreaterThan(3_000_000);
  });
});
