import type { Block } from '../model/block.js';
import { amqpBlocks } from './amqp.js';
import { readEventHubBlock } from './event-hubs.js';
import { fileBlocks } from './files/blocks.js';
import { httpReadBlock, httpReceiverBlock, httpWriteBlock } from './http/blocks.js';
import { kafkaBlocks } from './kafka.js';
import { mqttBlocks } from './mqtt.js';
import { natsReadBlock, natsWriteBlock } from './nats.js';
import { postgresChangeBlocks } from './postgres-changes.js';
import { redisBlocks } from './redis/blocks.js';
import { relationalBlocks } from './relational/blocks.js';
import { statefulBlocks } from './stateful/blocks.js';
import { transformBlocks } from './transforms/index.js';

/** The reference lists each kind in this order. */
export const builtInBlocks: readonly Block[] = [
  ...fileBlocks,
  ...[httpReadBlock, httpReceiverBlock, httpWriteBlock],
  ...kafkaBlocks,
  ...mqttBlocks,
  ...amqpBlocks,
  ...[natsReadBlock, natsWriteBlock],
  readEventHubBlock,
  ...transformBlocks,
  ...statefulBlocks,
  ...relationalBlocks,
  ...postgresChangeBlocks,
  ...redisBlocks,
];
