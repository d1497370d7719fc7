import { SluiceError } from '../../../../base/errors.js';
import { compileExpression } from '../../../../config/expressions/compile.js';
import { Rejection, type JobRecord } from '../../../../config/records/record.js';
import { isList, kindOf } from '../../../../config/records/values.js';
import type { BlockContext } from '../../model/context.js';

/** Gives what makes a record's copies, one for each element. */
export async function compileForeach(
  text: string,
  context: BlockContext,
): Promise<(record: JobRecord) => JobRecord[] | Rejection> {
  const colon = text.indexOf(':');
  const name = text.slice(0, colon).trim();
  const source = { expression: text.slice(colon + 1).trim(), language: 'jmespath' } as const;
  const expression = await compileExpression(source, context, ['foreach']);
  return (record) => {
    const list = expression.all([record])[0] ?? [];
    if (list instanceof Rejection) return list;
    if (isList(list)) return list.map((element) => ({ ...record, [name]: element }));
    return new Rejection(new SluiceError(`foreach needs an array, but got ${kindOf(list)}.`));
  };
}
