import { defer, finalize } from 'rxjs';
import { toRedisStream } from '../../../../sinks/redis-stream.js';
import { toRedis } from '../../../../sinks/redis.js';
import { readRedisStream } from '../../../../sources/redis-stream.js';
import { outageRetry, retrying } from '../../../base/retry.js';
import { LeaseKeeper } from '../../../io/leases.js';
import { checkClient, sharedConnection, type RedisClient } from '../../../systems/redis/client.js';
import { EntryError, isReply, isTransient } from '../../../systems/redis/errors.js';
import type { WorkflowBroker } from '../model/messages.js';
import { brokerOn } from './broker.js';
import { brokerSettings, type BrokerOptions } from './options.js';
import {
  MOST_REPORTS,
  MOST_SET_ASIDE,
  SERVICES,
  UNDELAYED,
  UNUSED_INBOX_MS,
  type Address,
  type Message,
} from './transport.js';

const GROUP = 'sluice';

/** The default of `proto-max-bulk-len` is 512 MiB, which is a little more than a string holds. */
const LARGEST_MESSAGE = 500_000_000;

const TIDY_MS = 1000;

const OPEN = `redis.pcall('XGROUP', 'CREATE', KEYS[1], '${GROUP}', 0, 'MKSTREAM')
redis.call('XLEN', KEYS[1])
redis.call('PEXPIRE', KEYS[1], ${UNUSED_INBOX_MS})`;

// Removes the entries before the oldest unfinished one, and idle consumers that hold nothing.
// A live consumer comes back with its next read. ARGV[1] is an inbox's new time to live.
const TIDY = `local function fields(list)
  local named = {}
  for at = 1, #list, 2 do named[list[at]] = list[at + 1] end
  return named
end
local key = KEYS[1]
if redis.call('EXISTS', key) == 0 then return end
if ARGV[1] then redis.call('PEXPIRE', key, ARGV[1]) end
for _, found in ipairs(redis.call('XINFO', 'GROUPS', key)) do
  local group = fields(found)
  if group.name == '${GROUP}' then
    local oldest = redis.call('XPENDING', key, group.name)[2]
    redis.call('XTRIM', key, 'MINID', oldest or group['last-delivered-id'])
    if not oldest then redis.call('XDEL', key, group['last-delivered-id']) end
    for _, listed in ipairs(redis.call('XINFO', 'CONSUMERS', key, group.name)) do
      local consumer = fields(listed)
      if consumer.pending == 0 and consumer.idle > ${TIDY_MS} then
        redis.call('XGROUP', 'DELCONSUMER', key, group.name, consumer.name)
      end
    end
  end
end`;

/** Links services and workers through Redis Streams. The caller keeps owning `redis`. */
export function redisBroker(redis: RedisClient, options: BrokerOptions = {}): WorkflowBroker {
  checkClient('redisBroker', redis);
  const { name, claimAfterMs, retry, log } = brokerSettings('redisBroker', options, isTransient);
  const prefix = `sluice:workflow:${name}`;
  const aside = `${prefix}:unreadable`;
  const keyOf = (to: Address) => (to === SERVICES ? `${prefix}:reports` : `${prefix}:orders:${to}`);
  const call = (command: string, ...args: (string | number | Buffer)[]) =>
    sharedConnection(redis).use((client) => client.call(command, args));
  const callPatiently: typeof call = (...command) =>
    retrying(() => call(...command), outageRetry(options.retry, isTransient));

  /** Redis keeps an entry that is acknowledged. This removes those, and renews an inbox, until closed. */
  function keepTidy(mailbox: Address): LeaseKeeper<string> {
    const expiry = mailbox === SERVICES ? [] : [UNUSED_INBOX_MS];
    let hasWarned = false;
    const tidy = (key: string) =>
      call('eval', TIDY, 1, key, ...expiry).catch((error: unknown) => {
        if (!isReply(error) || isTransient(error) || hasWarned) return;
        hasWarned = true;
        log.warn(`redisBroker: finished messages cannot be removed from ${key}: ${error.message}`);
      });
    const keeper = new LeaseKeeper({ renew: tidy, handBack: tidy });
    keeper.hold(keyOf(mailbox));
    keeper.renewEvery(TIDY_MS);
    return keeper;
  }

  return brokerOn('redisBroker', log, {
    system: 'Redis',
    asidePlace: `the stream ${aside}`,
    largestMessage: () => LARGEST_MESSAGE,
    async open(worker) {
      await callPatiently('eval', OPEN, 1, keyOf(worker));
    },
    async remove(worker) {
      await call('unlink', keyOf(worker));
    },
    read: (address, { name, decode, onUnreadable }) =>
      defer(() => {
        const stream = keyOf(address);
        const keeper = keepTidy(address);
        return readRedisStream(redis, {
          ...{ ...UNDELAYED, name, stream, group: GROUP, claimAfterMs, retry },
          ifOutOfRange: 'earliest',
          decode: ({ fields }) => decode(fields.data ?? ''),
          async onError({ value: { fields }, error }) {
            // Another reader has finished it meanwhile, or it was among the oldest of too many.
            if (error instanceof EntryError && error.code === 'TRIMMED') return;
            await onUnreadable(fields.data ?? JSON.stringify(fields), error);
          },
        }).pipe(finalize(() => void keeper.close()));
      }),
    toServices: (name) =>
      toRedisStream<Message[]>(redis, keyOf(SERVICES), {
        ...{ name, retry, maxLength: MOST_REPORTS },
        fields: ({ data }) => ({ data }),
      }),
    toWorkers: (name) =>
      toRedis<Message[]>(
        redis,
        ({ to, data }) => [
          ['XADD', keyOf(to), '*', 'data', data],
          ['PEXPIRE', keyOf(to), UNUSED_INBOX_MS],
        ],
        { name, retry },
      ),
    setAside: (data) => callPatiently('xadd', aside, 'MAXLEN', MOST_SET_ASIDE, '*', 'data', data),
  });
}
