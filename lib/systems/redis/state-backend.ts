// A store in Redis. A change to these keys needs a new version in their names, and a way to read the old.
import { wallTime } from '../../base/clock.js';
import {
  ConflictError,
  type Backend,
  type Commit,
  type DueKey,
  type Row,
  type ShelfName,
} from '../../strategies/stores/backend.js';
import { sharedConnection, type RedisClient } from './client.js';
import { isTransient } from './errors.js';

const TOKEN_MS = 86_400_000;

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

/** It checks everything before its first write, since a script that fails is not undone. */
const COMMIT = `${SHELVES}
local tokens, token, now, commit = KEYS[1], ARGV[1], tonumber(ARGV[2]), cjson.decode(ARGV[3])
if redis.call('zscore', tokens, token) then return 0 end
for index, shelf in ipairs(commit) do
  local at = KEYS[index + 1]
  if shelf.kind == 'entries' then redis.call('zcard', at .. ':due') redis.call('zcard', at .. ':expires') end
  for _, id in ipairs(shelf.ids) do
    if redis.call('zscore', at, id) then return index end
  end
  for _, change in ipairs(shelf.changes) do
    local text = textOf(shelf.kind, at, change[1])
    if text ~= change[2] and (text or not change[3]) then return index end
  end
end
local function setTime(at, key, time)
  if time then redis.call('zadd', at, time, key) else redis.call('zrem', at, key) end
end
redis.call('zadd', tokens, now + ${TOKEN_MS}, token)
redis.call('zremrangebyscore', tokens, '-inf', now)
for index, shelf in ipairs(commit) do
  local at = KEYS[index + 1]
  for _, id in ipairs(shelf.ids) do redis.call('zadd', at, shelf.expires, id) end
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
  if shelf.before and shelf.kind ~= 'keys' then
    local times = shelf.kind == 'ids' and at or at .. ':expires'
    for _, key in ipairs(redis.call('zrangebyscore', times, '-inf', '(' .. shelf.before, 'limit', 0, shelf.most)) do
      redis.call('zrem', times, key)
      if shelf.kind == 'entries' then redis.call('hdel', at, key) redis.call('zrem', at .. ':due', key) end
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

  constructor(readonly client: RedisClient) {}

  async load(shelf: ShelfName, keys: readonly string[]): Promise<Map<string, Row>> {
    type Found = [key: string, text: string, due: string, expires: string, left: number | string];
    const found = await this.#call<Found[]>('eval', [LOAD, 1, keyOf(shelf), shelf.kind, ...keys]);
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
    const pairs = await this.#call<string[]>('eval', [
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
    return shelf.kind === 'entries' ? Number(await this.#call('hlen', [keyOf(shelf)])) : undefined;
  }

  async commit({ home, token, shelves, ids }: Commit): Promise<void> {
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
    const tokens = keyOf({ ...home, kind: 'ids', part: 'commits' });
    const keys = [tokens, ...parts.map(({ shelf }) => keyOf(shelf))];
    const args = [COMMIT, keys.length, ...keys, token, wallTime(), JSON.stringify(plan)];
    const clash = parts[Number(await this.#call('eval', args)) - 1]?.shelf;
    if (!clash) return;
    throw new ConflictError(
      clash.kind === 'ids'
        ? `Another process has committed records of ${clash.part} first.`
        : `Another process has changed a key of the store '${clash.name}'.`,
    );
  }

  #call<R>(command: string, args: (string | number)[]): Promise<R> {
    return sharedConnection(this.client).use((client) => client.call(command, args)) as Promise<R>;
  }
}
