import type { Redis } from 'ioredis';
import { messageOf } from '../../../../base/errors.js';
import { outageRetry, retrying } from '../../../../base/retry.js';
import {
  compileExpression,
  isTruthy,
  type Expression,
} from '../../../../config/expressions/compile.js';
import { fieldPath } from '../../../../config/records/field-path.js';
import { Rejection, type JobRecord } from '../../../../config/records/record.js';
import { commandsFrom, type RedisArgument } from '../../../../systems/redis/commands.js';
import { isOutage, isReply, isTransient } from '../../../../systems/redis/errors.js';
import { eachRecord, type TransformPlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { argumentOf } from './arguments.js';
import { redisOf, type RedisServer } from './client.js';
import type { LookupOptions } from './options.js';
import { onlyReads, shapeReply } from './replies.js';

const RETRY = outageRetry(undefined, isTransient);

export async function planLookup(
  options: LookupOptions,
  context: BlockContext,
): Promise<TransformPlan> {
  const { language } = options;
  const connect = redisOf(options.connection, context);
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
  let server: RedisServer;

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
    open: async () => (server = await connect()),
    async transform(records, { signal }) {
      const questions = questionsFor(records);
      const asked = questions.filter((question) => Array.isArray(question));
      const send = () => server.exact.use((redis) => askAll(redis, name, asked));
      const replies = (asked.length > 0 ? await retrying(send, RETRY, signal) : []).values();
      const remaining = questions.values();
      return eachRecord((record) => {
        const question = remaining.next().value;
        if (!Array.isArray(question)) return question ?? record;
        const [error, reply] = replies.next().value ?? [];
        return error ? new Rejection(error) : field.set(record, shapeReply(name, reply));
      })(records, { signal });
    },
  };
}

/** Throws unless each error is its own record's fault. */
async function askAll(redis: Redis, name: string, questions: readonly RedisArgument[][]) {
  const pipeline = redis.pipeline();
  for (const question of questions) pipeline.callBuffer(name, question as string[]);
  const replies = (await pipeline.exec()) ?? [];
  for (const [error] of replies) if (error && (!isReply(error) || isOutage(error))) throw error;
  return replies;
}
