import { basename } from 'node:path';
import type { Redis } from 'ioredis';
import { pull } from '../../../../../sources/pull.js';
import { pageFrom, type StreamEntry } from '../../../../../sources/redis/entry.js';
import { readRedisStream } from '../../../../../sources/redis/read-redis-stream.js';
import { SluiceError } from '../../../../base/errors.js';
import { describe } from '../../../../base/options.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { parseJson } from '../../../../io/json/parse-json.js';
import type { SourcePlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { asRecord } from '../shared/as-record.js';
import { withMessageId } from '../shared/message-ids.js';
import { redisOf, type RedisServer } from './client.js';
import type { ReadOptions } from './options.js';

export function planRead(options: ReadOptions, context: BlockContext): SourcePlan {
  const { snapshot, consumer, batch_size: batchSize, flush_ms: flushMs } = options;
  const { group = `datayoga_job_${basename(context.job.file, '.yaml')}` } = options;
  const streams = [...new Set([options.stream_name].flat())];
  const connect = redisOf(options.connection, context);
  const decode = (entry: StreamEntry): JobRecord =>
    withMessageId(asRecord(parseJson(bodyOf(entry, options.field))), entry.id, context);
  let server: RedisServer;

  async function open(): Promise<void> {
    server = await connect();
    for (const stream of streams) {
      const type = await server.connection.use((redis) => redis.type(stream));
      if (type === 'stream') continue;
      const problem = `There is no stream ${describe(stream)}`;
      if (type !== 'none') context.refuse(['stream_name'], `${problem}, but a ${type}.`);
      if (snapshot) context.refuse(['stream_name'], `${problem}.`);
      context.log.warn(`${context.label}: ${problem} yet.`);
    }
  }

  const consume: SourcePlan['read'] = ({ name, onError }) =>
    readRedisStream(server.client, {
      ...{ name, onError, stream: streams, group, consumer, snapshot, batchSize, flushMs, decode },
      claimAfterMs: options.claim_after_ms,
      timeoutMs: server.timeoutMs,
    });

  const peek: SourcePlan['read'] = ({ name, onError }) =>
    pull(
      async function* () {
        const records: JobRecord[] = [];
        for (const stream of streams) {
          const entries = await server.connection.use((redis) =>
            unfinished(redis, { stream, group, count: batchSize }),
          );
          for (const value of entries) {
            try {
              records.push(decode(value));
            } catch (error) {
              await onError({ value, error, stage: name, attempts: 1 });
            }
          }
        }
        if (records.length > 0) yield records;
      },
      { name },
    );

  return { resumes: true, open, read: context.purpose === 'preview' ? peek : consume };
}

function bodyOf({ fields }: StreamEntry, field: string | undefined): string {
  const names = Object.keys(fields);
  // An object lists such names first, wherever they stood in the entry.
  if (field === undefined && names.length > 1 && /^(0|[1-9]\d*)$/.test(names[0] ?? '')) {
    throw new SluiceError('a field has a number as its name, so the first is unclear. Set field.');
  }
  const name = field ?? names[0] ?? '';
  if (!names.includes(name)) throw new SluiceError(`the entry has no field ${describe(name)}.`);
  return fields[name] as string;
}

/** The entries from the group's oldest unfinished one on. The group is not told. */
async function unfinished(
  redis: Redis,
  { stream, group, count }: { stream: string; group: string; count: number },
): Promise<readonly StreamEntry[]> {
  if (!(await redis.exists(stream))) return [];
  const groups = (await redis.xinfo('GROUPS', stream)) as string[][];
  const known = groups.find((facts) => facts[1] === group);
  let from = '-';
  if (known) {
    const [, oldest] = (await redis.xpending(stream, group)) as [number, string | null];
    from = oldest ?? `(${known[known.lastIndexOf('last-delivered-id') + 1] ?? '0'}`;
  }
  return pageFrom(stream, await redis.xrangeBuffer(stream, from, '+', 'COUNT', count)).entries;
}
