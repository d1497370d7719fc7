import { whole, type Rule } from '../../../base/options.js';
import { MOST_BYTES } from '../../../config/documents/limits.js';

/** Of its text, and of the JSON that the text or object comes to. */
export const MOST_DEFINITION_BYTES = MOST_BYTES;

export const MOST_VERTICES = 1000;
export const MOST_TRIGGERS = 10_000;
export const MOST_JOINS = 1000;
export const MOST_SCHEDULES = 100;

/** Those that come into being with one job. */
export const MOST_JOIN_JOBS = 10_000;

/** Of a workflow or a vertex. */
export const LONGEST_NAME = 100;

export const stuckAfterRule: Rule = whole(1, 1e13);
