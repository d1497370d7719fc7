import * as z from 'zod';
import { LONGEST_DELAY_MS, MOST_ITEMS } from '../../../../base/options.js';

export const batchSizeSchema = z
  .int()
  .min(1)
  .max(MOST_ITEMS)
  .default(1000)
  .describe('The most records in a batch.');

export const flushMsSchema = z
  .int()
  .min(1)
  .max(LONGEST_DELAY_MS)
  .nullable()
  .default(1000)
  .describe(
    'A partial batch leaves after this much quiet, or at five times that age. Off if null.',
  );
