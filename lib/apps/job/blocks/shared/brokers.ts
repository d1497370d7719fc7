// What the blocks of several brokers share.
import * as z from 'zod';
import { expressionSchema, type ExpressionSource } from '../../../../config/expressions/schema.js';
import type { JobRecord } from '../../../../config/records/record.js';
import type { BlockContext } from '../../model/context.js';

/** For a broker that does not number its messages. */
export const idSchema = z.union([expressionSchema, z.null()]).optional();

/** A fixed value stays as it is. The connector rejects a record for which an expression fails, or gives no text. */
export async function perRecord<Fixed extends string | null | undefined>(
  given: ExpressionSource | Fixed,
  option: string,
  context: BlockContext,
): Promise<Exclude<Fixed, ExpressionSource> | ((record: JobRecord) => string)> {
  if (typeof given !== 'object' || given === null) return given as Exclude<Fixed, ExpressionSource>;
  const { compileExpression } = await import('../../../../config/expressions/compile.js');
  const expression = await compileExpression(given, context, [option, 'expression']);
  return (record) => expression.one(record) as string;
}
