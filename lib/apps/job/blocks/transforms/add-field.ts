import { compileExpression, type Expression } from '../../../../config/expressions/compile.js';
import { expressionSchema } from '../../../../config/expressions/schema.js';
import { fieldPath, type FieldPath } from '../../../../config/records/field-path.js';
import { Rejection, type JobRecord } from '../../../../config/records/record.js';
import { defineBlock } from '../../model/block.js';
import { entriesOf, oneOrMany, pathSchema } from './entries.js';
import { carryMark, fieldNamedBy } from './json-marks.js';

const shape = { field: pathSchema('The field to set.'), ...expressionSchema.shape };

type Outcomes = readonly (JobRecord | Rejection)[];
type Addition = (records: readonly JobRecord[]) => Outcomes;

export const addField = defineBlock({
  name: 'add_field',
  kind: 'transform',
  summary: 'Sets fields to the values of expressions. Later entries see the earlier results.',
  options: oneOrMany(shape),
  async plan(options, context) {
    const additions: Addition[] = [];
    for (const entry of entriesOf(shape, options, context)) {
      const expression = await compileExpression(entry, context, [...entry.path, 'expression']);
      additions.push(adding(fieldPath(entry.field), expression, fieldNamedBy(entry.expression)));
    }
    const [first, ...later] = additions as [Addition, ...Addition[]];
    return { transform: (records) => later.reduce(onKept, first(records)) };
  },
});

/** Applies `add` to the outcomes that are still records. */
function onKept(outcomes: Outcomes, add: Addition): Outcomes {
  const added = add(outcomes.filter(isKept));
  let next = 0;
  return outcomes.map((outcome) => (isKept(outcome) ? (added[next++] as JobRecord) : outcome));
}

const isKept = (outcome: JobRecord | Rejection): outcome is JobRecord =>
  !(outcome instanceof Rejection);

function adding(field: FieldPath, expression: Expression, copied: string | undefined): Addition {
  return (records) =>
    expression.all(records).map((value, at) => {
      if (value instanceof Rejection) return value;
      const record = records[at] as JobRecord;
      try {
        return carryMark(record, copied, field.set(record, value), field.keys[0]);
      } catch (error) {
        return new Rejection(error);
      }
    });
}
