import type { MonoTypeOperatorFunction } from 'rxjs';
import { sequential } from '../../../../../operators/sequential.js';
import { SluiceError } from '../../../../base/errors.js';
import { compileExpression } from '../../../../config/expressions/compile.js';
import { Rejection, type JobRecord } from '../../../../config/records/record.js';
import { isList, kindOf } from '../../../../config/records/values.js';
import type { SinkOptions } from '../../../../io/connector/sink.js';
import type { BlockContext } from '../../model/context.js';

/** Gives the step that makes a record's copies, one for each element. */
export async function compileForeach(
  text: string,
  context: BlockContext,
): Promise<(settings: SinkOptions<JobRecord[]>) => MonoTypeOperatorFunction<JobRecord[]>> {
  const { label } = context;
  const colon = text.indexOf(':');
  const name = text.slice(0, colon).trim();
  const source = { expression: text.slice(colon + 1).trim(), language: 'jmespath' } as const;
  const expression = await compileExpression(source, context, ['foreach']);

  function copiesOf(record: JobRecord): JobRecord[] | Rejection {
    const list = expression.all([record])[0] ?? [];
    if (list instanceof Rejection) return list;
    if (isList(list)) return list.map((element) => ({ ...record, [name]: element }));
    return new Rejection(new SluiceError(`foreach needs an array, but got ${kindOf(list)}.`));
  }

  return ({ onError }) => {
    async function copy(records: JobRecord[]): Promise<JobRecord[]> {
      const all: JobRecord[][] = [];
      for (const value of records) {
        const copies = copiesOf(value);
        if (!(copies instanceof Rejection)) all.push(copies);
        else if (typeof onError !== 'function') throw copies.error;
        else await onError({ value, error: copies.error, stage: label, attempts: 1 });
      }
      return all.flat();
    }
    return sequential(copy, { name: `${label} (foreach)`, prefetch: 1 });
  };
}
