import { wallTime } from '../../../base/clock.js';
import { PartialWriteError, SluiceError } from '../../../base/errors.js';
import { recordsOf, type Destination } from '../../../io/connector/sink.js';
import type { HandlerContext } from '../../../kernel/lanes/handler.js';
import { Cluster, noTopic, type Topic } from '../cluster.js';
import { failure, isTransient } from '../errors.js';
import type { ClientOptions } from '../internals.js';
import { loadKafka } from '../link.js';
import { groupedBy } from '../message.js';
import type { Compression, ToKafkaOptions } from '../options.js';
import { messageMaker, type Addressed } from './messages.js';
import { partitionOfKey } from './partitioner.js';
import { Line, Producer } from './producer.js';

/** How far the attempts at a batch have got. */
interface Progress {
  readonly messages: readonly Addressed[];
  readonly rejected: Map<number, unknown>;
  lines?: readonly Line[];
}

/** Concurrent writes have a producer each, since one numbers its batches in a single row. */
interface Lane {
  readonly cluster: Cluster;
  readonly producer: Producer;
  unfinished?: Progress | undefined;
  /** An attempt that has timed out may still be ending. */
  latest?: Promise<unknown>;
}

/** One subscription's writing. Its `PartialWriteError` names every record that is at fault. */
export function openDestination<Batch>(
  client: ClientOptions,
  options: ToKafkaOptions<Batch> & { readonly compression: Compression },
): Destination<Batch> {
  const { name = 'toKafka' } = options;
  const messageOf = messageMaker(name, options);
  const lanes = new Map<number, Lane>();
  /** Messages with no key go to the partitions in turn, a batch at a time. */
  let turn = Math.floor(Math.random() * 2 ** 20);

  function begin(batch: Batch, traceparent: string | undefined): Progress {
    const [now, messages, rejected] = [wallTime(), [] as Addressed[], new Map<number, unknown>()];
    recordsOf(batch).forEach((record, index) => {
      try {
        messages.push(messageOf(record, index, now, traceparent));
      } catch (error) {
        rejected.set(index, error);
      }
    });
    return { messages, rejected };
  }

  function linesOf(topic: string, found: Topic | undefined, progress: Progress): Line[] {
    const { leaders = [] } = found ?? {};
    const led = leaders.flatMap(({ node }, partition) => (node < 0 ? [] : [partition]));
    const keyless = led[turn % led.length] ?? 0;
    const lines = new Map<number, Line>();
    for (const message of progress.messages) {
      const { key, partition = key ? partitionOfKey(key, leaders.length) : keyless } = message;
      if (partition < leaders.length) {
        let line = lines.get(partition);
        if (!line) lines.set(partition, (line = new Line(topic, partition)));
        line.messages.push(message);
      } else {
        const problem = found ? `${topic} has no partition ${partition}.` : noTopic(topic);
        progress.rejected.set(message.index, new SluiceError(`${name}: ${problem}`));
      }
    }
    return [...lines.values()];
  }

  async function attempt(
    lane: Lane,
    batch: Batch,
    { attempt: count, traceparent }: HandlerContext,
  ) {
    if (count === 1 && lane.unfinished) {
      lane.producer.startOver();
      lane.unfinished = undefined;
    }
    const progress = (lane.unfinished ??= begin(batch, traceparent));
    const byTopic = groupedBy(progress.messages, ({ topic }) => topic);
    const creates = client.autocreateTopics;
    const topics = await lane.cluster.describe([...byTopic.keys()], { creates });
    if (typeof options.topic === 'string' && topics.size < byTopic.size)
      throw new SluiceError(noTopic(options.topic));
    if (!progress.lines) turn++;
    progress.lines ??= [...byTopic].flatMap(([topic, messages]) =>
      linesOf(topic, topics.get(topic), { ...progress, messages }),
    );
    await lane.producer.send(progress.lines, progress.rejected, count);
    lane.unfinished = undefined;
    return progress.rejected;
  }

  async function laneOf({ lane: index, signal }: HandlerContext): Promise<Lane> {
    const kafka = await loadKafka();
    await lanes.get(index)?.latest;
    signal.throwIfAborted();
    const cluster = lanes.get(index)?.cluster ?? new Cluster(kafka, client);
    const lane = lanes.get(index) ?? {
      cluster,
      producer: new Producer(name, cluster, options.compression),
    };
    lanes.set(index, lane);
    return lane;
  }

  return {
    async write(batch, context) {
      const lane = await laneOf(context);
      const hangUp = (): void => {
        lane.cluster.hangUp();
      };
      context.signal.addEventListener('abort', hangUp);
      const writing = attempt(lane, batch, context).catch((error: unknown) => {
        lane.cluster.doubt();
        // The line that tells of an outage has the name already.
        throw isTransient(error) ? error : failure(name, error);
      });
      lane.latest = writing
        .catch(() => undefined)
        .finally(() => {
          context.signal.removeEventListener('abort', hangUp);
        });
      const rejected = await writing;
      if (rejected.size > 0)
        throw new PartialWriteError(new Map([...rejected].sort(([a], [b]) => a - b)));
    },
    // `write` names every record that is at fault, so any other failure is none of theirs.
    isOutage: () => true,
    close() {
      for (const { cluster } of lanes.values()) cluster.close();
    },
  };
}
