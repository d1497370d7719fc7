// Marks the nodes of a tree that a `Demand` applies to.
import { isNumber, isRecord, kindOf } from '../../records/values.js';
import { operandOf } from '../python/compare.js';
import { checkJoinedText, HAS_SLASH, IS_BLANK, lackOf, partProblem } from '../shared/demands.js';
import type { Demand } from '../shared/expression.js';
import type { Node } from './parse.js';
import type { Evaluate } from './signature.js';

export type Guards = ReadonlyMap<Node, (evaluate: Evaluate) => Evaluate>;

const childrenOf = (node: object): Node[] =>
  Object.values(node)
    .flat()
    .filter((part): part is Node => isRecord(part) && 'type' in part);

const within = (node: Node): Node[] => [node, ...childrenOf(node).flatMap(within)];

const isLiteral = (node: Node, source: RegExp): boolean =>
  node.type === 'Literal' && source.test(node.value as string);

/** Its children but those that it tests, or has a fallback for. */
function neededOf(node: Node): Node[] {
  const children = childrenOf(node);
  switch (node.type) {
    case 'OrExpression':
      return [node.right];
    case 'FilterProjection':
      return [node.left, node.right];
    case 'AndExpression':
    case 'NotExpression':
      return [];
    case 'Comparator':
      return children.some((child) => isLiteral(child, /^`\s*null\s*`$/)) ? [] : children;
    default:
      return node.type === 'Function' && node.name === 'not_null' ? [] : children;
  }
}

const needed = (node: Node): Node[] => [node, ...neededOf(node).flatMap(needed)];

const present = (name: string) => (evaluate: Evaluate) => (value: unknown) => {
  if (!isRecord(value) || Object.hasOwn(value, name)) return evaluate(value);
  throw lackOf(name, Object.keys(value), 'not_null(…) around it');
};

function onePart(node: Node, maySpan = false): (evaluate: Evaluate) => Evaluate {
  const all = within(node);
  const field = all.findLast((inner) => inner.type === 'Field')?.name;
  const hasOwnSlash = maySpan || all.some((inner) => isLiteral(inner, /\//));
  function faultOf(part: unknown): string | false {
    if (typeof part === 'string') {
      return part.trim() === '' ? IS_BLANK : !hasOwnSlash && part.includes('/') && HAS_SLASH;
    }
    if (part === null) return IS_BLANK;
    return isNumber(part) ? Number.isNaN(part) && 'is NaN' : `is ${kindOf(part)}`;
  }
  return (evaluate) => (value) => {
    const part = evaluate(value);
    const fault = faultOf(operandOf(part));
    if (fault) throw new TypeError(partProblem(field, fault));
    return part;
  };
}

export function guardsOf(tree: Node, demand: Demand): Guards {
  if (demand === 'fields') {
    return new Map(
      needed(tree).flatMap((node) => (node.type === 'Field' ? [[node, present(node.name)]] : [])),
    );
  }
  const argumentsOf = (name: RegExp, at: number): Node[] =>
    within(tree).flatMap((node) =>
      node.type === 'Function' && name.test(node.name) ? node.children.slice(at, at + 1) : [],
    );
  const parts = [
    ...within(tree).flatMap((node) => (node.type === 'MultiSelectList' ? node.children : [])),
    ...argumentsOf(/^(regex_)?replace$/, 2),
  ];
  // These would make sound text of a missing value.
  const converted = argumentsOf(/^(to_string|hash)$/, 0);
  for (const part of parts) if (part.type === 'Literal') checkJoinedText(part.value as string);
  return new Map(
    [...parts, ...converted]
      .filter(({ type }) => type !== 'Literal')
      .map((part) => [part, onePart(part, converted.includes(part))]),
  );
}
