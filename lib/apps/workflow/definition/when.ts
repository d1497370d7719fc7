import { compile } from '../../../config/expressions/jmespath/compile.js';
import { isTruthy } from '../../../config/expressions/python/compare.js';
import { checkSource, LONGEST_EXPRESSION } from '../../../config/expressions/shared/limits.js';
import { isNumber } from '../../../config/records/values.js';
import type { Json } from '../model/json.js';

/** As in a JMESPath filter: null, false and what is empty fail the test, and zero passes. */
export function compileWhen(expression: string): (payload: Json) => boolean {
  checkSource(expression, LONGEST_EXPRESSION);
  const evaluate = compile(expression).one as (value: unknown) => unknown;
  return (payload) => {
    const value = evaluate(payload);
    return isNumber(value) || isTruthy(value);
  };
}
