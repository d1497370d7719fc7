import { asNumbers } from '../python/compare.js';
import { slice } from '../python/text.js';
import { spendOnWhole } from '../shared/budget.js';
import { checkDepth } from '../shared/limits.js';
import { call, checkArguments, find, type Callables } from './callable.js';
import { filters } from './filters.js';
import { methods } from './methods.js';
import { operators } from './operators.js';
import type { Node } from './parse.js';
import type { Scope } from './scope.js';
import { tests } from './tests.js';
import { isTrue, kind, lookUp, plain, toInteger, toList, toText } from './values.js';

export type Compute = (scope: Scope) => unknown;
type Build = (node: Node) => Compute;

/** `capture` builds the statements within `{% filter %}` and `{% set %}`. */
export function buildExpression(node: Node, depth: number, capture: Build): Compute {
  checkDepth(depth);
  const child: Build = (next) => buildExpression(next, depth + 1, capture);
  switch (node.typename) {
    case 'Literal':
    case 'TemplateData':
      return () => node.value;
    case 'Symbol':
      return (scope) => scope.get(node.value as string);
    case 'Capture':
      return capture(node.body);
    case 'Group':
    case 'Array': {
      const items = node.children.map(child);
      if (node.typename === 'Group' && items.length === 1) return items[0] as Compute;
      return (scope) => spendOnWhole(items.map((item) => item(scope)));
    }
    case 'Dict': {
      const object = buildObject(node.children, (key) => child(key), child);
      return (scope) => spendOnWhole(object(scope));
    }
    case 'LookupVal': {
      const [target, key] = [child(node.target), child(node.val)];
      return (scope) => lookUp(target(scope), key(scope));
    }
    case 'Slice': {
      const [target, bounds] = [child(node.target), node.children.map(child)];
      return (scope) => sliceOf(plain(target(scope)), ...bounds.map((bound) => bound(scope)));
    }
    case 'InlineIf': {
      const [condition, body] = [child(node.cond), child(node.body)];
      const otherwise = node.else_ ? child(node.else_) : undefined;
      return (scope) => (isTrue(condition(scope)) ? body(scope) : otherwise?.(scope));
    }
    case 'And':
    case 'Or': {
      const [left, right, endsOn] = [child(node.left), child(node.right), node.typename === 'Or'];
      return (scope) => {
        const first = left(scope);
        return isTrue(first) === endsOn ? first : right(scope);
      };
    }
    case 'Not': {
      const target = child(node.target);
      return (scope) => !isTrue(target(scope));
    }
    case 'Neg':
    case 'Pos': {
      const [target, operator] = [child(node.target), node.typename === 'Neg' ? '-' : '+'] as const;
      return (scope) => operators[operator](0, target(scope));
    }
    case 'In':
    case 'Arithmetic': {
      const operator = find(operators, node.typename === 'In' ? 'in' : node.type, 'operator');
      const [left, right] = [child(node.left), child(node.right)];
      return (scope) => operator(left(scope), right(scope));
    }
    case 'Compare':
      return buildComparison(node, child);
    case 'Filter':
      return buildCall(['filter', filters], node.name.value, node.args.children, child);
    case 'Test':
      return buildCall(['test', tests], node.name.value, node.args.children, child);
    case 'FunCall': {
      const { name, args } = node;
      if (name.typename === 'LookupVal' && name.val.typename === 'Literal') {
        return buildCall(
          ['method', methods],
          name.val.value,
          [name.target, ...args.children],
          child,
        );
      }
      if (name.value !== 'range') throw new SyntaxError('The only function is range().');
      const bounds = args.children.map(child);
      return (scope) => range(scope, ...bounds.map((bound) => toInteger(bound(scope))));
    }
    default:
      throw new SyntaxError(`A template cannot use ${node.typename}.`);
  }
}

function buildObject(pairs: Node[], buildKey: Build, child: Build): Compute {
  const fields = pairs.map(({ key, value }) => [buildKey(key), child(value as Node)] as const);
  return (scope) =>
    Object.fromEntries(fields.map(([key, value]) => [toText(key(scope)), value(scope)]));
}

/** `a < b < c` holds if each of its links does. */
function buildComparison(node: Node, child: Build): Compute {
  const first = child(node.expr);
  const links = node.ops.map(({ type, expr }, at) => {
    const test = find(operators, type, 'operator');
    const sides = [node.ops[at - 1]?.expr ?? node.expr, expr];
    const isAsWritten = !/^[<>]/.test(type) || sides.some(({ typename }) => typename === 'Literal');
    const holds: typeof test = isAsWritten ? test : (a, b) => test(...asNumbers(a, b));
    return { holds, operand: child(expr) };
  });
  return (scope) => {
    let left = first(scope);
    return links.every(({ holds, operand }) => holds(left, (left = operand(scope))));
  };
}

function buildCall(
  [what, table]: [string, Callables],
  name: unknown,
  given: Node[],
  child: Build,
): Compute {
  const definition = find(table, String(name), what);
  const pairs = given.find(({ typename }) => typename === 'KeywordArgs')?.children ?? [];
  const values = given.filter(({ typename }) => typename !== 'KeywordArgs').map(child);
  const subject = values.shift() as Compute;
  const names = pairs.map(({ key }) => String(key.value));
  checkArguments(String(name), definition, values.length, names);
  const named = buildObject(pairs, (key) => () => key.value, child);
  return (scope) =>
    call(
      definition,
      subject(scope),
      values.map((value) => value(scope)),
      named(scope) as Record<string, unknown>,
    );
}

function sliceOf(target: unknown, ...bounds: unknown[]): unknown {
  const [start = null, stop = null, step = null] = bounds.map((bound) =>
    bound === null ? null : toInteger(bound),
  );
  if (typeof target !== 'string' && !Array.isArray(target)) {
    throw new TypeError(`Cannot slice ${kind(target)}.`);
  }
  const items = slice(toList(target), { start, stop, step });
  return typeof target === 'string' ? items.join('') : items;
}

function range(scope: Scope, ...bounds: number[]): number[] {
  const [start = 0, stop = 0, step = 1] = bounds.length === 1 ? [0, ...bounds] : bounds;
  if (step === 0) throw new RangeError('The step of a range cannot be 0.');
  const length = Math.max(Math.ceil((stop - start) / step), 0);
  scope.spend(length);
  return Array.from({ length }, (_, index) => start + index * step);
}
