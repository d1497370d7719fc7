// Redis trims entries whether or not they have been read, and a read passes over them without a word.
import { describe } from '../../base/options.js';
import { reportGap, type GapSettings } from '../../io/connector/gaps.js';
import type { SourceContext } from '../../io/connector/source.js';
import type { RedisConnection } from './client.js';
import { isOutage, isTransient } from './errors.js';
import { evictionProblem } from './eviction.js';

/**
 * Gives each stream's last delivered id and how many entries are lost after it, or nothing before
 * Redis 7. If all that is left is unread, the group should have read as many as were removed. Redis
 * often does not know the group's count, or lets it fall behind, so it is set wherever it is certain.
 */
const LOOK = `local name, isThorough, accepts, found = ARGV[1], ARGV[2] == 'true', ARGV[3] == 'true', {}
local function facts(list)
  local named = {}
  for at = 1, #list, 2 do named[list[at]] = list[at + 1] end
  return named
end
local function padded(id)
  return (id:gsub('%d+', function(digits) return ('0'):rep(20 - #digits) .. digits end))
end
for index, key in ipairs(KEYS) do
  local groups, last, lost = redis.pcall('XINFO', 'GROUPS', key), '0-0', 0
  if groups.err and not groups.err:find('no such key') then return groups end
  for _, listed in ipairs(groups) do
    local group = facts(listed)
    local read = group['entries-read']
    if read == nil then return false end
    if group.name == name then last = group['last-delivered-id'] end
    if group.name == name and (isThorough or group.lag ~= 0 or not read) then
      local stream = facts(redis.call('XINFO', 'STREAM', key))
      local count
      if last == stream['last-generated-id'] then count = stream['entries-added']
      elseif stream.length == 0 or padded(last) < padded(stream['recorded-first-entry-id']) then
        count = stream['entries-added'] - stream.length
        -- An XDEL of an unread entry is somebody's wish.
        if read and padded(stream['max-deleted-entry-id']) <= padded(last) then lost = count - read end
      end
      if count and count ~= read and (lost <= 0 or accepts) then
        redis.pcall('XGROUP', 'SETID', key, name, last, 'ENTRIESREAD', count)
      end
    end
  end
  found[index] = { last, lost }
end
return found`;

type Found = [last: string, lost: number][] | null;

/** Notices entries that were trimmed before the group had read them. */
export class Gaps {
  /** Each stream's last delivered id, at the latest look. */
  #lastIds: string[] = [];
  #problems: string[] = [];
  #state: 'new' | 'watching' | 'blind' = 'new';

  constructor(
    private readonly reads: RedisConnection,
    private readonly prefix: string,
    private readonly settings: GapSettings & { readonly group: string },
    private readonly context: Pick<SourceContext, 'name' | 'log'>,
  ) {}

  get isWatching(): boolean {
    return this.#state === 'watching';
  }

  /** Await it before a read of new entries. It leaves a gap as it is, so that fails the next run too. */
  async begin(streams: readonly string[]): Promise<void> {
    if (this.#state !== 'new') return;
    const eviction = await this.reads.use((client) => evictionProblem(client));
    if (eviction) reportGap(this.context, this.settings, eviction);
    await this.#look(streams, this.settings.ifOutOfRange !== 'fail', 0, false);
    this.report();
    if ((this.#state as string) === 'new') this.#state = 'watching';
  }

  /**
   * Send the read right after this, and without BLOCK. Redis then runs both in one go, so that nothing is
   * trimmed between them. If the last read found nothing, this does the waiting.
   */
  look(streams: readonly string[], blockMs: number, isIdle: boolean): Promise<void> {
    return this.#look(streams, true, blockMs, isIdle && blockMs > 0);
  }

  /** Throws or warns if a look has found a gap. */
  report(): void {
    const problems = this.#problems.splice(0);
    if (problems.length > 0) reportGap(this.context, this.settings, problems.join(' '));
  }

  async #look(streams: readonly string[], accepts: boolean, blockMs: number, waits: boolean) {
    const keys = streams.map((stream) => this.prefix + stream);
    const flags = [String(blockMs === 0), String(accepts)];
    const note = (found: Found): void => {
      if (!found) this.#state = 'blind';
      this.#lastIds = found?.map(([last]) => last) ?? [];
      found?.forEach(([last, lost], at) => {
        if (lost <= 0) return;
        const which = `${lost} entries of ${describe(streams[at])} after ${last}`;
        this.#problems.push(`${which} were trimmed before they were read.`);
      });
    };
    try {
      await this.reads.use(
        async (client) => {
          const { stream: socket } = client;
          socket.cork();
          queueMicrotask(() => {
            socket.uncork();
          });
          const waiting = ['COUNT', 1, 'BLOCK', blockMs, 'STREAMS', ...keys, ...this.#lastIds];
          const waited = waits && client.callBuffer('xread', waiting);
          const args = [LOOK, keys.length, ...keys, this.settings.group, ...flags];
          await Promise.all([waited, (client.call('eval', args) as Promise<Found>).then(note)]);
        },
        { blockMs },
      );
    } catch (error) {
      if (!isOutage(error) || isTransient(error)) throw error;
      this.#state = 'blind';
      this.context.log.warn(
        `${this.context.name} cannot notice entries that are trimmed before they are read. ` +
          `Allow it EVAL, XINFO and XREAD. Redis said: ${(error as Error).message}`,
      );
    }
  }
}
