import { compileExpression } from '../../../../config/expressions/compile.js';
import { expressionSchema, languageSchema } from '../../../../config/expressions/schema.js';
import type { Path } from '../../../../config/documents/tree.js';
import { isInternal } from '../../../../config/records/internal.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { isList, isRecord } from '../../../../config/records/values.js';
import type { BlockContext } from '../../model/context.js';

type Maker = (record: JobRecord) => unknown;

export const withoutInternal = (record: JobRecord): JobRecord =>
  Object.fromEntries(Object.entries(record).filter(([key]) => !isInternal(key)));

/** Half of an expression is a slip, and no data to send. */
export const isMeantAsExpression = (value: unknown): boolean =>
  isRecord(value) && ('expression' in value || languageSchema.safeParse(value.language).success);

export async function compilePayload(
  value: unknown,
  context: BlockContext,
  path: Path,
): Promise<Maker> {
  if (isMeantAsExpression(value)) {
    const source =
      expressionSchema.safeParse(value).data ??
      context.refuse(
        path,
        "An expression has two keys: 'expression', and 'language', which is jmespath or sql.",
      );
    const { one } = await compileExpression(source, context, path, 'fields');
    // So that `@` is the record as its user knows it.
    return source.expression.includes('__$$') ? one : (record) => one(withoutInternal(record));
  }
  if (!isRecord(value) && !isList(value)) return () => value;
  const makers: [string, Maker][] = [];
  for (const [key, part] of Object.entries(value)) {
    makers.push([key, await compilePayload(part, context, [...path, isList(value) ? +key : key])]);
  }
  if (isList(value)) return (record) => makers.map(([, make]) => make(record));
  return (record) => Object.fromEntries(makers.map(([key, make]) => [key, make(record)]));
}
