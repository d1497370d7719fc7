import type { Block } from '../model/block.js';

export const mqttBlocks: readonly Block[] = [];
