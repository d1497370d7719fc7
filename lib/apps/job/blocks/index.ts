import type { Block } from '../model/block.js';
import { readEventHubBlock } from './event-hubs.js';
import { fileBlocks } from './files/blocks.js';
import { httpReceiverBlock, httpWriteBlock } from './http/blocks.js';
import { natsReadBlock, natsWriteBlock } from './nats.js';
import { redisBlocks } from './redis/blocks.js';
import { relationalBlocks } from './relational/blocks.js';
import { statefulBlocks } from './stateful/blocks.js';
import { transformBlocks } from './transforms/index.js';

/** The reference lists each kind in this order. */
export const builtInBlocks: readonly Block[] = [
  ...fileBlocks,
  ...[httpReceiverBlock, httpWriteBlock],
  ...[natsReadBlock, natsWriteBlock],
  readEventHubBlock,
  ...transformBlocks,
  ...statefulBlocks,
  ...relationalBlocks,
  ...redisBlocks,
];
