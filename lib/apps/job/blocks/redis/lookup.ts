import type { Redis } from 'ioredis';
import * as z from 'zod';
import { messageOf } from '../../../../base/errors.js';
import { outageRetry, retrying } from '../../../../base/retry.js';
import type { Expression } from '../../../../config/expressions/compile.js';
import { expressionSchema, languageSchema } from '../../../../config/expressions/schema.js';
import { fieldPath } from '../../../../config/records/field-path.js';
import { Rejection, type JobRecord } from '../../../../config/records/record.js';
import type { RedisConnection } from '../../../../systems/redis/client.js';
import { commandsFrom, type RedisArgument } from '../../../../systems/redis/commands.js';
import { isOutage, isReply, isTransient } from '../../../../systems/redis/errors.js';
import { defineBlock, eachRecord } from '../../model/block.js';
import { argumentOf, connection, redisOf } from './client.js';

const RETRY = outageRetry(undefined, isTransient);

/** Integers come as their digits, so that none is rounded. Under RESP3, so would scores. */
const EXACT = { stringNumbers: true, protocol: 2 } as const;

export const lookupBlock = defineBlock({
  name: 'redis.lookup',
  kind: 'transform',
  summary: 'Adds the reply of a Redis command to each record, in one round trip for each batch.',
  options: z.strictObject({
    connection,
    cmd: z.string().min(1).describe('The command, such as `HGETALL`.'),
    args: z.array(z.string()).describe('An expression for each argument. A list is spread.'),
    language: languageSchema.describe('The language of `args`.'),
    field: z.string().min(1).describe('The path where the reply is put.'),
    when: expressionSchema
      .optional()
      .describe('If this is false or fails, the record passes unchanged.'),
  }),

  async plan(options, context) {
    const { RedisConnection } = await import('../../../../systems/redis/client.js');
    const { compileExpression, isTruthy } =
      await import('../../../../config/expressions/compile.js');
    const { onlyReads, shapeReply } = await import('./replies.js');
    const { language } = options;
    const { connect, timeoutMs } = redisOf(options.connection, context);
    const [name = '', ...words] = options.cmd.trim().split(/\s+/);
    try {
      commandsFrom('cmd', [name]);
    } catch (error) {
      context.refuse(['cmd'], messageOf(error));
    }
    const field = fieldPath(options.field);
    const when =
      options.when && (await compileExpression(options.when, context, ['when', 'expression']));
    const args: Expression[] = [];
    for (const [at, expression] of options.args.entries()) {
      args.push(await compileExpression({ expression, language }, context, ['args', at]));
    }
    let exact: RedisConnection;

    /** For each record its arguments, a rejection, or nothing if it passes unchanged. */
    function questionsFor(records: readonly JobRecord[]) {
      const conditions = when?.all(records);
      const columns = args.map((argument) => argument.all(records));
      return records.map((_, at) => {
        const condition = conditions ? conditions[at] : true;
        if (condition instanceof Rejection || !isTruthy(condition)) return undefined;
        const values = columns.flatMap((column) => column[at]);
        try {
          const failed = values.find((value) => value instanceof Rejection);
          return failed ?? [...words, ...values.map((value) => argumentOf(value, 'an argument'))];
        } catch (error) {
          return new Rejection(error);
        }
      });
    }

    return {
      callsOut: true,
      writes: !onlyReads(name),
      async open() {
        const open = async () => new RedisConnection(await connect(), timeoutMs, EXACT);
        exact = await context.resource(`redis lookup ${options.connection}`, open, (one) =>
          one.close(),
        );
      },
      async transform(records, { signal }) {
        const questions = questionsFor(records);
        const asked = questions.filter((question) => Array.isArray(question));
        const send = () => exact.use((redis) => askAll(redis, name, asked));
        const replies = (
          asked.length > 0 ? await retrying(send, RETRY, signal, context.outage) : []
        ).values();
        const remaining = questions.values();
        return eachRecord((record) => {
          const question = remaining.next().value;
          if (!Array.isArray(question)) return question ?? record;
          const [error, reply] = replies.next().value ?? [];
          return error ? new Rejection(error) : field.set(record, shapeReply(name, reply));
        })(records, { signal });
      },
    };
  },
});

/** Throws unless each error is its own record's fault. */
async function askAll(redis: Redis, name: string, questions: readonly RedisArgument[][]) {
  const pipeline = redis.pipeline();
  for (const question of questions) pipeline.callBuffer(name, question as string[]);
  const replies = (await pipeline.exec()) ?? [];
  for (const [error] of replies) if (error && (!isReply(error) || isOutage(error))) throw error;
  return replies;
}
