import * as z from 'zod';
import { add } from '../../../../config/expressions/python/numbers.js';
import { fieldPath } from '../../../../config/records/field-path.js';
import { defineBlock, eachRecord } from '../../model/block.js';
import { pathSchema } from './entries.js';

export const sequence = defineBlock({
  name: 'sequence',
  kind: 'transform',
  summary:
    'Numbers the records in the order in which they come. Each run starts anew, unless it resumes a file.',
  options: z.strictObject({
    field: pathSchema('The field for the number.'),
    start: z.number().default(1).describe("The first record's number."),
    increment: z.number().default(1).describe('The step from one number to the next.'),
  }),
  plan({ field, start, increment }) {
    const path = fieldPath(field);
    let next: number | bigint = start;
    return {
      isSingle: true,
      goOnAfter(count) {
        for (next = start; count > 0; count--) next = add(next, increment);
      },
      transform: eachRecord((record) => {
        const numbered = path.set(record, next);
        next = add(next, increment);
        return numbered;
      }),
    };
  },
});
