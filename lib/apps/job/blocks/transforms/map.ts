import * as z from 'zod';
import { messageOf } from '../../../../base/errors.js';
import type { Path } from '../../../../config/documents/tree.js';
import { compileExpression, type Expression } from '../../../../config/expressions/compile.js';
import { languageSchema, type ExpressionSource } from '../../../../config/expressions/schema.js';
import { inheritInternal } from '../../../../config/records/internal.js';
import { Rejection, type JobRecord } from '../../../../config/records/record.js';
import { isRecord, kindOf } from '../../../../config/records/values.js';
import { defineBlock } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { carryMark, fieldNamedBy } from './json-marks.js';

type Language = ExpressionSource['language'];

export const map = defineBlock({
  name: 'map',
  kind: 'transform',
  summary: 'Replaces each record with a new one, which keeps its message id and opcode.',
  options: z.strictObject({
    expression: z
      .union([z.string(), z.record(z.string(), z.unknown())])
      .describe(
        'An object of expressions, one for each new field, which may nest. As text, a JMESPath ' +
          'expression that gives an object, or for SQL that object of expressions in JSON.',
      ),
    language: languageSchema,
  }),
  async plan({ expression, language }, context) {
    const isJson = language === 'sql' && typeof expression === 'string';
    const shape = isJson ? readJson(expression, context) : expression;
    const evaluate = await compileShape(shape, ['expression'], { language, context });
    return {
      transform: (records) =>
        evaluate(records).map((value, index) => {
          if (value instanceof Rejection) return value;
          if (isRecord(value)) return inheritInternal(value, records[index] as JobRecord);
          return new Rejection(
            new TypeError(`The expression gave ${kindOf(value)}, not an object.`),
          );
        }),
    };
  },
});

function readJson(text: string, context: BlockContext): unknown {
  const problem = 'For SQL this is an object of expressions, as in {"name": "upper(name)"}.';
  let shape: unknown;
  try {
    shape = JSON.parse(text);
  } catch (error) {
    context.refuse(['expression'], `${problem} ${messageOf(error)}.`);
  }
  return isRecord(shape) ? shape : context.refuse(['expression'], problem);
}

async function compileShape(
  shape: unknown,
  path: Path,
  setting: { language: Language; context: BlockContext },
): Promise<Expression['all']> {
  const { language, context } = setting;
  if (typeof shape === 'string' || typeof shape === 'number') {
    return (await compileExpression({ expression: String(shape), language }, context, path)).all;
  }
  if (!isRecord(shape)) {
    return context.refuse(path, `This must be an expression in quotes, but is ${kindOf(shape)}.`);
  }
  const fields: { name: string; evaluate: Expression['all'] }[] = [];
  for (const [name, part] of Object.entries(shape)) {
    fields.push({ name, evaluate: await compileShape(part, [...path, name], setting) });
  }
  return (records) => {
    const columns = fields.map(({ name, evaluate }) => ({
      name,
      copied: fieldNamedBy(shape[name]),
      values: evaluate(records),
    }));
    return records.map((record, index) => {
      // Copying the shape is faster than building an object, and keeps `__proto__` a field.
      const object = { ...shape };
      for (const { name, copied, values } of columns) {
        if (values[index] instanceof Rejection) return values[index];
        object[name] = values[index];
        carryMark(record, copied, object, name);
      }
      return object;
    });
  };
}
