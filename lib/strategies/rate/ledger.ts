import { runScript, type RedisScripting } from '../redis/scripts.js';
import type { Window } from './limiter.js';

/** A loan must be used this soon after it was asked for. Then a dead holder's loan runs out too. */
export const LOAN_MS = 2000;

// The ledger is a hash from a time on Redis's clock to the permits that count until then. An open
// loan's field is "TIME:ID". Used permits share 200 fields for each window, which keeps it small.
const PRELUDE = `
  local time = redis.call('TIME')
  local now = time[1] * 1000 + time[2] / 1000
  local perMs = tonumber(ARGV[1])
  local function keep(ms)
    if redis.call('PTTL', KEYS[1]) < ms then redis.call('PEXPIRE', KEYS[1], math.ceil(ms)) end
  end`;

const BORROW = `${PRELUDE}
  local free, least, most = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
  local wait = perMs
  local fields = redis.call('HGETALL', KEYS[1])
  for at = 1, #fields, 2 do
    local left = tonumber(string.match(fields[at], '^%d+')) - now
    if left <= 0 then
      redis.call('HDEL', KEYS[1], fields[at])
    else
      free = free - tonumber(fields[at + 1])
      if string.find(fields[at], ':') then left = math.min(perMs / 20, 1000) end
      wait = math.min(wait, left)
    end
  end
  if free + 1e-9 < least then return {math.ceil(wait)} end
  local field = string.format('%d:%s', now + ${LOAN_MS} + perMs + 1, ARGV[5])
  local permits = string.format('%.17g', math.max(least, math.min(most, free)))
  redis.call('HSET', KEYS[1], field, permits)
  keep(${LOAN_MS} + perMs + 1)
  return {0, field, permits}`;

const SETTLE = `${PRELUDE}
  redis.call('HDEL', KEYS[1], ARGV[2])
  if tonumber(ARGV[3]) == 0 then return end
  local step = math.ceil(perMs / 200)
  local ends = math.ceil((now + perMs) / step) * step
  redis.call('HINCRBYFLOAT', KEYS[1], string.format('%d', ends), ARGV[3])
  keep(ends - now + 1)
  return string.format('%d', ends)`;

const REFUND = `
  if redis.call('HEXISTS', KEYS[1], ARGV[2]) == 0 then return end
  redis.call('HINCRBYFLOAT', KEYS[1], ARGV[2], ARGV[3])`;

export interface Loan {
  readonly field: string;
  readonly permits: number;
}

/** The account that processes keep of one limit, on Redis. */
export class Ledger {
  readonly #redis: RedisScripting;
  readonly #key: string;
  readonly #window: Window;

  constructor(redis: RedisScripting, id: string, window: Window) {
    this.#redis = redis;
    this.#key = `sluice:rate:v1:${id}`;
    this.#window = window;
  }

  /** Borrows from `least` to `most` permits, or says how many milliseconds to wait. */
  async borrow(least: number, most: number): Promise<Loan | number> {
    const id = Math.random().toString(36).slice(2);
    const reply = await this.#run(BORROW, this.#window.limit, least, most, id);
    const [waitMs, field, permits] = reply as [number | string, string?, string?];
    return field === undefined ? Number(waitMs) : { field, permits: Number(permits) };
  }

  /** Gives back what was not used. What was used counts for one window from now, in the field that it gives. */
  async settle(loan: Loan | undefined, used: number): Promise<string | null> {
    return (await this.#run(SETTLE, loan?.field ?? '', used)) as string | null;
  }

  /** Takes permits out of the field that they were settled in, unless that has run out. */
  async refund(field: string, permits: number): Promise<void> {
    await this.#run(REFUND, field, -permits);
  }

  #run(script: string, ...args: (string | number)[]): Promise<unknown> {
    return runScript(this.#redis, script, this.#key, this.#window.perMs, ...args);
  }
}
