// A store in Redis. A change to these keys needs a new version in their names, and a way to read the old.
import { wallTime } from '../../base/clock.js';
import { SluiceError } from '../../base/errors.js';
import {
  ConflictError,
  type Backend,
  type Commit,
  type DueKey,
  type Row,
  type ShelfName,
} from '../../strategies/stores/backend.js';
import { DamagedStateError } from '../../strategies/stores/format.js';
import { sharedConnection, type RedisClient } from './client.js';
import { isTransient, isWrongType } from './errors.js';
import { evictionProblem } from './eviction.js';

const TOKEN_MS = 86_400_000;
/** A token whose first reply came is never asked for again, and a day of them would fill the memory. */
const SPARE_TOKENS = 16;
/** Lua passes at most 8,000 arguments. */
const AT_ONCE = 1000;

/**
 * `keys` are a string each, as in format 1. `entries` are a hash, with a sorted set each for their
 * times. `ids` are a sorted set by when they expire.
 */
const SHELVES = `
local function textOf(kind, at, key)
  if kind == 'keys' then return redis.call('get', at .. key) end
  if kind == 'entries' then return redis.call('hget', at, key) end
  return redis.call('zscore', at, key) and ''
end
`;

const LOAD = `${SHELVES}
local kind, at, found = ARGV[1], KEYS[1], {}
for index = 2, #ARGV do
  local key = ARGV[index]
  local text = textOf(kind, at, key)
  if text then
    local isEntry = kind == 'entries'
    local due = isEntry and redis.call('zscore', at .. ':due', key)
    local expires = isEntry and redis.call('zscore', at .. ':expires', key)
    local left = kind == 'keys' and redis.call('pttl', at .. key) or -1
    found[#found + 1] = { key, text, due or '', expires or '', left }
  end
end
return found`;

/** It checks everything before its first real write, since a script that fails is not undone. */
const COMMIT = `${SHELVES}
local tokens, token, now, commit = KEYS[1], ARGV[1], tonumber(ARGV[2]), cjson.decode(ARGV[3])
if redis.call('zscore', tokens, token) then return 0 end
for index, shelf in ipairs(commit) do
  local at = KEYS[index + 1]
  -- These fail on a key of another type.
  if shelf.kind == 'ids' then redis.call('zcard', at) end
  if shelf.kind == 'entries' then
    redis.call('hlen', at) redis.call('zcard', at .. ':due') redis.call('zcard', at .. ':expires')
  end
  for from = 1, #shelf.ids, ${AT_ONCE} do
    local last = math.min(from + ${AT_ONCE - 1}, #shelf.ids)
    for _, score in ipairs(redis.call('zmscore', at, unpack(shelf.ids, from, last))) do
      if score then return index end
    end
  end
  for _, change in ipairs(shelf.changes) do
    local text = textOf(shelf.kind, at, change[1])
    if text ~= change[2] and (text or not change[3]) then return index end
  end
end
-- A full server refuses the first of these, and no write after it. An ACL may refuse any.
local probe = tokens .. ':probe'
redis.call('zadd', probe, 'xx', 0, '') redis.call('zrem', probe, '') redis.call('zrangebyscore', probe, 0, 0)
redis.call('zremrangebyscore', probe, 0, 0) redis.call('del', probe) redis.call('hdel', probe, '')
redis.call('hset', probe, '', '') redis.call('set', probe, '') redis.call('del', probe)
local function setTime(at, key, time)
  if time then redis.call('zadd', at, time, key) else redis.call('zrem', at, key) end
end
redis.call('zadd', tokens, now + ${TOKEN_MS}, token)
redis.call('zremrangebyscore', tokens, '-inf', now)
for index = 4, #ARGV do redis.call('zrem', tokens, ARGV[index]) end
for index, shelf in ipairs(commit) do
  local at = KEYS[index + 1]
  for from = 1, #shelf.ids, ${AT_ONCE} do
    local members = {}
    for place = from, math.min(from + ${AT_ONCE - 1}, #shelf.ids) do
      members[#members + 1] = shelf.expires
      members[#members + 1] = shelf.ids[place]
    end
    redis.call('zadd', at, unpack(members))
  end
  for _, change in ipairs(shelf.changes) do
    local key, text, due, expires = change[1], change[4], change[5], change[6]
    if text == nil then
    elseif shelf.kind == 'entries' then
      if text then redis.call('hset', at, key, text) else redis.call('hdel', at, key) end
      setTime(at .. ':due', key, due)
      setTime(at .. ':expires', key, expires)
    elseif not text then redis.call('del', at .. key)
    elseif expires then redis.call('set', at .. key, text, 'px', string.format('%d', math.max(1, expires - now)))
    else redis.call('set', at .. key, text) end
  end
end
for index, shelf in ipairs(commit) do
  local at = KEYS[index + 1]
  if shelf.before and shelf.kind ~= 'keys' then
    local times = shelf.kind == 'ids' and at or at .. ':expires'
    local old = redis.call('zrangebyscore', times, '-inf', '(' .. shelf.before, 'limit', 0, shelf.most)
    for from = 1, #old, ${AT_ONCE} do
      local last = math.min(from + ${AT_ONCE - 1}, #old)
      redis.call('zrem', times, unpack(old, from, last))
      if shelf.kind == 'entries' then
        redis.call('hdel', at, unpack(old, from, last))
        redis.call('zrem', at .. ':due', unpack(old, from, last))
      end
    end
  end
end
return 0`;

function keyOf({ kind, name, part }: ShelfName): string {
  const own = encodeURIComponent(name);
  return kind === 'keys'
    ? `sluice:state:${own}:`
    : `sluice:${kind}:v1:${own}:${encodeURIComponent(part.toWellFormed())}`;
}

const timeOf = (text: string): number | undefined => (text === '' ? undefined : Number(text));
/** Lua would round a long number as it makes text of it. */
const textOf = (time: number | undefined): string | false => time !== undefined && String(time);

export class RedisBackend implements Backend {
  readonly isTransient = isTransient;
  readonly #answered: string[] = [];
  readonly #tried = new WeakSet<Commit>();
  #keepsKeys = false;

  constructor(
    readonly client: RedisClient,
    private readonly keysExpire = false,
  ) {}

  async load(shelf: ShelfName, keys: readonly string[]): Promise<Map<string, Row>> {
    type Found = [key: string, text: string, due: string, expires: string, left: number | string];
    const found = await this.#call<Found[]>(shelf, 'eval', [
      LOAD,
      1,
      keyOf(shelf),
      shelf.kind,
      ...keys,
    ]);
    return new Map(
      found.map(([key, text, due, expires, left]) => [
        key,
        {
          text,
          due: timeOf(due),
          expires: Number(left) < 0 ? timeOf(expires) : wallTime() + Number(left),
        },
      ]),
    );
  }

  async due(shelf: ShelfName, upTo: number, most: number): Promise<DueKey[]> {
    const script = `return redis.call('zrangebyscore', KEYS[1], '-inf', ARGV[1], 'withscores', 'limit', 0, ARGV[2])`;
    const pairs = await this.#call<string[]>(shelf, 'eval', [
      script,
      1,
      `${keyOf(shelf)}:due`,
      upTo,
      most,
    ]);
    return pairs.flatMap((key, at) => (at % 2 === 0 ? [{ key, due: Number(pairs[at + 1]) }] : []));
  }

  async count(shelf: ShelfName): Promise<number | undefined> {
    // Strings could be counted only by a walk over the whole server.
    return shelf.kind === 'entries'
      ? Number(await this.#call(shelf, 'hlen', [keyOf(shelf)]))
      : undefined;
  }

  async clear(shelf: ShelfName): Promise<void> {
    const at = keyOf(shelf);
    const prefix = this.client.options.keyPrefix ?? '';
    const keys = new Set([at, `${at}:due`, `${at}:expires`]);
    for (const kind of shelf.part === '' ? (['entries', 'ids'] as const) : []) {
      // The client adds its prefix to keys, but neither to a pattern nor to what that finds.
      const pattern = `${(prefix + keyOf({ ...shelf, kind })).replaceAll(/[\\*?[\]]/g, '\\$&')}*`;
      let cursor = '0';
      do {
        const args = [cursor, 'match', pattern, 'count', 1000];
        const [next, found] = await this.#call<[string, string[]]>(shelf, 'scan', args);
        for (const key of found) keys.add(key.slice(prefix.length));
        cursor = next;
      } while (cursor !== '0');
    }
    // In one command, so that no crash leaves a part.
    await this.#call(shelf, 'unlink', [...keys]);
  }

  async commit(commit: Commit): Promise<void> {
    const { home, token, shelves, ids } = commit;
    const isFirstTry = !this.#tried.has(commit);
    this.#tried.add(commit);
    const parts = [...ids, ...shelves];
    const plan = parts.map((part) => ({
      kind: part.shelf.kind,
      before: textOf(part.sweep?.before),
      most: String(part.sweep?.most),
      expires: 'ids' in part && textOf(part.expires),
      ids: 'ids' in part ? part.ids : [],
      changes: ('changes' in part ? part.changes : []).map(({ key, expected, mayBeGone, row }) => [
        ...[key, expected ?? false, mayBeGone],
        ...(row === undefined ? [] : [row?.text ?? false, textOf(row?.due), textOf(row?.expires)]),
      ]),
    }));
    const tokens = `sluice:commits:v1:${encodeURIComponent(home.name)}`;
    const keys = [tokens, ...parts.map(({ shelf }) => keyOf(shelf))];
    const args = [COMMIT, keys.length, ...keys, token, wallTime(), JSON.stringify(plan)];
    const spent = this.#answered.splice(0, Math.max(0, this.#answered.length - SPARE_TOKENS));
    const clash = parts[Number(await this.#call(home, 'eval', [...args, ...spent])) - 1]?.shelf;
    if (!clash && isFirstTry) this.#answered.push(token);
    if (!clash) return;
    throw new ConflictError(
      clash.kind === 'ids'
        ? `Another process has committed records of ${clash.part} first.`
        : `Another process has changed a key of the store '${clash.name}'.`,
    );
  }

  async #call<R>({ name }: ShelfName, command: string, args: (string | number)[]): Promise<R> {
    const connection = sharedConnection(this.client);
    if (!this.#keepsKeys) {
      const problem = await connection.use((client) => evictionProblem(client, this.keysExpire));
      if (problem) throw new SluiceError(`The store '${name}' cannot be used: ${problem}`);
      this.#keepsKeys = true;
    }
    try {
      return (await connection.use((client) => client.call(command, args))) as R;
    } catch (cause) {
      if (!isWrongType(cause)) throw cause;
      throw new DamagedStateError(
        `The store '${name}' cannot be used: one of its keys in Redis, sluice:*:${encodeURIComponent(name)}*, ` +
          'holds another type of value. Move that key, or give the store another name.',
        { cause },
      );
    }
  }
}
