import type { Block } from '../model/block.js';

export const kafkaBlocks: readonly Block[] = [];
