import type { Block } from '../model/block.js';

export const amqpBlocks: readonly Block[] = [];
