import { compileExpression, type Expression } from '../../../../config/expressions/compile.js';
import { expressionSchema } from '../../../../config/expressions/schema.js';
import { fieldPath, type FieldPath } from '../../../../config/records/field-path.js';
import { Rejection, type JobRecord } from '../../../../config/records/record.js';
import { defineBlock } from '../../model/block.js';
import { entriesOf, oneOrMany, pathSchema } from './entries.js';
import { carryMark, fieldNamedBy } from './json-marks.js';

const shape = { field: pathSchema('The field to set.'), ...expressionSchema.shape };

type Outcomes = readonly (JobRecord | Rejection)[];

export const addField = defineBlock({
  name: 'add_field',
  kind: 'transform',
  summary: 'Sets fields to the values of expressions. Later entries see the earlier results.',
  options: oneOrMany(shape),
  async plan(options, context) {
    const additions: ((outcomes: Outcomes) => Outcomes)[] = [];
    for (const entry of entriesOf(shape, options, context)) {
      const expression = await compileExpression(entry, context, [...entry.path, 'expression']);
      additions.push(adding(fieldPath(entry.field), expression, fieldNamedBy(entry.expression)));
    }
    return {
      transform: (records) => additions.reduce<Outcomes>((outcomes, add) => add(outcomes), records),
    };
  },
});

const isKept = (outcome: JobRecord | Rejection): outcome is JobRecord =>
  !(outcome instanceof Rejection);

function adding(
  field: FieldPath,
  expression: Expression,
  copied: string | undefined,
): (outcomes: Outcomes) => Outcomes {
  return (outcomes) => {
    const values = expression.all(outcomes.filter(isKept));
    let next = 0;
    return outcomes.map((outcome) => {
      if (!isKept(outcome)) return outcome;
      const value = values[next++];
      try {
        if (value instanceof Rejection) return value;
        return carryMark(outcome, copied, field.set(outcome, value), field.keys[0]);
      } catch (error) {
        return new Rejection(error);
      }
    });
  };
}
