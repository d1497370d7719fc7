import { compileExpression, isTruthy } from '../../../../config/expressions/compile.js';
import { expressionSchema } from '../../../../config/expressions/schema.js';
import { Rejection } from '../../../../config/records/record.js';
import { defineBlock } from '../../model/block.js';

export const filter = defineBlock({
  name: 'filter',
  kind: 'transform',
  summary: 'Drops the records for which an expression gives null, false, 0, "", [] or {}.',
  options: expressionSchema,
  async plan(options, context) {
    const condition = await compileExpression(options, context, ['expression']);
    return {
      transform: (records) =>
        condition.all(records).map((value, index) => {
          if (value instanceof Rejection) return value;
          return isTruthy(value) ? records[index] : undefined;
        }),
    };
  },
});
