import type { Happening } from '../../base/events.js';

export type Retry = Pick<Extract<Happening, { type: 'retry' }>, 'error' | 'attempt' | 'delayMs'>;

/**
 * For a worker's module that retries by itself. No result leaves it during an outage, so this is how
 * its stage comes to know of one. It is set in a worker.
 */
export const retries: { report?: (retry: Retry) => void } = {};
