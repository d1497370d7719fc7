import type { Block } from '../model/block.js';

export const apiBlocks: readonly Block[] = [];
