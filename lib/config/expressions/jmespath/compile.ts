import { suggest } from '../../documents/suggest.js';
import { Rejection, type JobRecord } from '../../records/record.js';
import { isList, isNumber, isRecord, ownField } from '../../records/values.js';
import { asNumbers, isTruthy } from '../python/compare.js';
import { loadLinearRegex } from '../python/regex.js';
import { slice } from '../python/text.js';
import { spendOn, spendOnWhole, withBudget } from '../shared/budget.js';
import type { Demand, Expression } from '../shared/expression.js';
import { checkDepth, checkSource, LONGEST_EXPRESSION } from '../shared/limits.js';
import { comparators } from './comparators.js';
import { guardsOf, type Guards } from './demands.js';
import { extraFunctions } from './extra-functions.js';
import { parse, readLiteral, type Node } from './parse.js';
import { checkCount, checked, type Evaluate } from './signature.js';
import { standardFunctions } from './standard-functions.js';

type NodeOf<Type> = Extract<Node, { type: Type }>;

const functions = new Map(
  Object.entries({ ...standardFunctions, ...extraFunctions(compilePredicate) }),
);

/** Loads what only some expressions need. */
export async function prepare(expression: string): Promise<void> {
  if (expression.includes('regex_replace')) await loadLinearRegex();
}

/**
 * Only the library's parser is used. Its interpreter reads prototypes, knows no bigints, and orders
 * and sorts unlike Python's, so the tree is turned into closures here.
 */
export function compile(expression: string, demand?: Demand): Expression {
  const tree = parse(expression);
  const one = withBudget(build(tree, 0, demand && guardsOf(tree, demand)));
  const attempt = (record: JobRecord): unknown => {
    try {
      return one(record);
    } catch (error) {
      return new Rejection(error);
    }
  };
  return { one, all: (records) => records.map(attempt) };
}

/** As in a filter: null, false and what is empty fail the test, and zero passes. */
export function compileCondition(expression: string): (value: unknown) => boolean {
  checkSource(expression, LONGEST_EXPRESSION);
  const evaluate = withBudget(build(parse(expression), 0));
  return (value) => isTrue(evaluate(value));
}

function compilePredicate(expression: string): Evaluate {
  checkSource(expression, LONGEST_EXPRESSION);
  // A predicate may come from a record, and could then call itself without end.
  if (/\bfilter_entries\s*\(/.test(expression)) {
    throw new SyntaxError('filter_entries() cannot be used within its own predicate.');
  }
  return build(parse(expression), 0);
}

/** Within JMESPath, zero is true. */
const isTrue = (value: unknown): boolean =>
  typeof value === 'boolean' ? value : isNumber(value) || isTruthy(value);

function build(node: Node, depth: number, guards?: Guards): Evaluate {
  checkDepth(depth);
  const evaluate = buildPlain(node, (next) => build(next, depth + 1, guards));
  return guards?.get(node)?.(evaluate) ?? evaluate;
}

function buildPlain(node: Node, child: (node: Node) => Evaluate): Evaluate {
  switch (node.type) {
    case 'Current':
    case 'Identity':
      return (value) => value ?? null;
    case 'Field': {
      const { name } = node;
      return (value) => ownField(value, name) ?? null;
    }
    case 'Literal': {
      const literal = readLiteral(node.value as string);
      return () => literal;
    }
    case 'Index':
      return (value) => (isList(value) ? (value.at(node.value) ?? null) : null);
    case 'Slice':
      return (value) => (isList(value) ? slice(value, node) : null);
    case 'Subexpression':
    case 'IndexExpression':
    case 'Pipe': {
      const [left, right] = [child(node.left), child(node.right)];
      return (value) => right(left(value));
    }
    case 'AndExpression':
    case 'OrExpression': {
      const [left, right] = [child(node.left), child(node.right)];
      const endsOn = node.type === 'OrExpression';
      return (value) => {
        const first = left(value);
        return isTrue(first) === endsOn ? first : right(value);
      };
    }
    case 'NotExpression': {
      const operand = child(node.child);
      return (value) => !isTrue(operand(value));
    }
    case 'Comparator': {
      const [left, right, test] = [child(node.left), child(node.right), comparators[node.name]];
      const isAsWritten =
        ['EQ', 'NE'].includes(node.name) || [node.left.type, node.right.type].includes('Literal');
      return isAsWritten
        ? (value) => test(left(value), right(value))
        : (value) => test(...asNumbers(left(value), right(value)));
    }
    case 'Flatten': {
      const operand = child(node.child);
      return (value) => {
        const items = operand(value);
        return isList(items) ? spendOn(items).map(spendOn).flat() : null;
      };
    }
    case 'Projection':
      return project(child(node.left), child(node.right));
    case 'ValueProjection': {
      const left = child(node.left);
      const valuesOf = (object: unknown): unknown => isRecord(object) && Object.values(object);
      return project((value) => valuesOf(left(value)), child(node.right));
    }
    case 'FilterProjection': {
      const [condition, right] = [child(node.condition), child(node.right)];
      return project(child(node.left), (item) => (isTrue(condition(item)) ? right(item) : null));
    }
    case 'MultiSelectList': {
      const items = node.children.map(child);
      return (value) => (value === null ? null : spendOnWhole(items.map((item) => item(value))));
    }
    case 'MultiSelectHash':
      return buildObject(node, child);
    case 'Function':
      return buildCall(node, child);
    case 'ExpressionReference':
      throw new SyntaxError('& marks an argument of map, sort_by, min_by or max_by. "And" is &&.');
    case 'Binding':
      throw new SyntaxError('Compare with ==, not with =.');
    case 'Arithmetic':
    case 'Unary':
      throw new SyntaxError('Only SQL has arithmetic. A name with a hyphen needs double quotes.');
    default:
      throw new SyntaxError('It has no ? or $. A name with such characters needs double quotes.');
  }
}

function project(left: Evaluate, right: Evaluate): Evaluate {
  return (value) => {
    const items = left(value);
    return isList(items)
      ? spendOn(items)
          .map((item) => right(item))
          .filter((item) => item !== null)
      : null;
  };
}

function buildObject(node: NodeOf<'MultiSelectHash'>, child: (node: Node) => Evaluate): Evaluate {
  const fields = node.children.map(({ name, value }) => ({ name, evaluate: child(value) }));
  // Copying it is faster than building an object, and keeps a field named `__proto__` a field.
  const blank: JobRecord = Object.fromEntries(fields.map(({ name }) => [name, null]));
  return (value) => {
    if (value === null) return null;
    const object = { ...blank };
    spendOn(fields);
    for (const { name, evaluate } of fields) object[name] = spendOnWhole(evaluate(value), 1);
    return object;
  };
}

function buildCall(node: NodeOf<'Function'>, child: (node: Node) => Evaluate): Evaluate {
  const { name, children } = node;
  const definition = functions.get(name);
  if (!definition) {
    throw new SyntaxError(
      `There is no function ${name}(). ${suggest(name, [...functions.keys()])}`,
    );
  }
  checkCount(name, definition, children.length);
  const parameters = children.map((argument, index) => {
    if (definition.takes[index] !== '&expression') {
      return checked(child(argument), { name, definition, index });
    }
    if (argument.type !== 'ExpressionReference') {
      throw new SyntaxError(`Argument ${index + 1} of ${name}() must start with &.`);
    }
    const reference = child(argument.child);
    return () => reference;
  });
  const literals = parameters.map((parameter, index) =>
    children[index]?.type === 'Literal' ? parameter(null) : undefined,
  );
  const { run, check, passesNull } = definition;
  check?.(...(literals as never[]));
  const [only, second] = parameters;
  if (only && !second) {
    // Most calls have one argument, and a list would cost as much as the call.
    return (value) => {
      const argument = spendOn(only(value));
      return passesNull && argument === null ? null : run(argument as never);
    };
  }
  return (value) => {
    const values = parameters.map((parameter) => spendOn(parameter(value)));
    return passesNull && values[0] === null ? null : run(...(values as never[]));
  };
}
