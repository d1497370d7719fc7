import type { Redis } from 'ioredis';
import type { RedisCommand } from './commands.js';
import { isOutage, isReply } from './errors.js';

/** A command, and the index of the record that it was made from. */
export interface Step {
  readonly record: number;
  readonly command: RedisCommand;
}

/**
 * Sends the steps in one round trip, and notes in `rejected` the records that Redis refused. They go
 * as a transaction, or an outage that ends halfway would let later records overtake earlier ones.
 */
export async function transact(
  client: Redis,
  steps: readonly Step[],
  rejected: Map<number, unknown>,
): Promise<void> {
  const pipeline = client.pipeline().call('multi');
  for (const { command } of steps) pipeline.call(command[0], command.slice(1) as string[]);
  const replies = (await pipeline.call('exec').exec()) ?? [];
  const [notBegun, ...notQueued] = replies.map(([error]) => error);
  const notRun = notQueued.pop();
  if (notBegun) throw notBegun;

  const outcomes = notRun ? notQueued : (replies.at(-1)?.[1] as unknown[]);
  for (const [at, { record }] of steps.entries()) {
    const outcome = outcomes[at];
    if (!(outcome instanceof Error)) continue;
    if (!isReply(outcome) || isOutage(outcome)) throw outcome;
    if (!rejected.has(record)) rejected.set(record, outcome);
  }
  if (!notRun) return;

  // A malformed command discards the whole transaction, so the other records go again.
  const rest = steps.filter(({ record }) => !rejected.has(record));
  if (!isReply(notRun) || rest.length === steps.length) throw notRun;
  await transact(client, rest, rejected);
}
