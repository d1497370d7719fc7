import { messageOf } from '../../base/errors.js';
import type { Path } from '../documents/tree.js';
import type { ExpressionSource } from './schema.js';
import type { Demand, Expression } from './shared/expression.js';
import { checkSource, LONGEST_EXPRESSION } from './shared/limits.js';

export type { Demand, Expression } from './shared/expression.js';
export { isTruthy } from './python/compare.js';

interface Compiler {
  readonly prepare?: (expression: string) => Promise<void>;
  readonly compile: (expression: string, demand?: Demand) => Expression;
}

const languages = {
  jmespath: { name: 'JMESPath', load: () => import('./jmespath/compile.js') },
  sql: { name: 'SQL', load: () => import('./sql/compile.js') },
};

/** Loads only the language that is used. A mistake in the expression is refused at `path`. */
export async function compileExpression(
  { expression, language }: ExpressionSource,
  context: { readonly refuse: (path: Path, problem: string) => never },
  path: Path,
  demand?: Demand,
): Promise<Expression> {
  const { name, load } = languages[language];
  const { prepare, compile }: Compiler = await load();
  await prepare?.(expression);
  try {
    checkSource(expression, LONGEST_EXPRESSION);
    return compile(expression, demand);
  } catch (error) {
    return context.refuse(path, `This is not a valid ${name} expression. ${messageOf(error)}`);
  }
}
