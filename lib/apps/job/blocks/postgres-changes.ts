import type { Block } from '../model/block.js';

export const postgresChangeBlocks: readonly Block[] = [];
