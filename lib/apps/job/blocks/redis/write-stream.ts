import { deadLetterStream } from '../../../../../sinks/redis-dead-letter.js';
import { toRedisStream } from '../../../../../sinks/redis-stream.js';
import type { Key } from '../../../../base/key.js';
import { compileExpression } from '../../../../config/expressions/compile.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { toJson } from '../../../../io/json/to-json.js';
import type { WriterPlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { withoutMessageId } from '../shared/message-ids.js';
import { redisOf, type RedisServer } from './client.js';
import type { WriteStreamOptions } from './options.js';

const fields = (record: JobRecord) => ({ data: toJson(withoutMessageId(record)) });

export async function planWriteStream(
  options: WriteStreamOptions,
  context: BlockContext,
): Promise<WriterPlan> {
  const { stream_name: stream, partitions, max_length: maxLength } = options;
  const connect = redisOf(options.connection, context);
  if (!partitions !== !options.key) {
    context.refuse([partitions ? 'partitions' : 'key'], 'partitions and key go together.');
  }
  if (context.purpose === 'dead-letter' && (partitions ?? maxLength)) {
    const option = partitions ? 'partitions' : 'max_length';
    context.refuse([option], `Dead letters are all kept in one stream. Leave ${option} out.`);
  }
  const key = options.key && (await compileExpression(options.key, context, ['key', 'expression']));
  const keyOf =
    key &&
    ((record: JobRecord): Key => {
      const value = key.one(record);
      return typeof value === 'object' && value !== null ? toJson(value) : (value as Key);
    });
  let server: RedisServer;
  return {
    open: async () => (server = await connect()),
    write: (settings) =>
      toRedisStream<JobRecord[]>(server.client, stream, {
        ...{ ...settings, fields, partitions, maxLength },
        key: keyOf ?? settings.key,
        timeoutMs: settings.timeoutMs ?? server.timeoutMs,
      }),
    deadLetters: () => (letter) =>
      deadLetterStream(server.client, stream, { timeoutMs: server.timeoutMs })(letter),
  };
}
