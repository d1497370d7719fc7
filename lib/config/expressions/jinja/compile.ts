import type { JobRecord } from '../../records/record.js';
import { withBudget } from '../shared/budget.js';
import { checkDepth, checkLength, checkSource, LONGEST_TEMPLATE } from '../shared/limits.js';
import { buildExpression, type Compute } from './expressions.js';
import { parse, type Node } from './parse.js';
import { Scope } from './scope.js';
import { isTrue, toList, toText } from './values.js';

type Render = (scope: Scope) => string;

/**
 * Only the parser of nunjucks is used. Its compiler writes JavaScript, through which a template can
 * reach the process, so the tree is turned into closures here that handle nothing but data.
 */
export function compileTemplate(template: string): (record: JobRecord) => string {
  if (template.trim() !== '') checkSource(template, LONGEST_TEMPLATE);
  const render = build(parse(template), 0);
  return withBudget((record) => render(new Scope(record)));
}

function append(text: string, more: string): string {
  checkLength(text.length + more.length);
  return text + more;
}

function build(node: Node | null | undefined, depth: number): Render {
  if (!node) return () => '';
  checkDepth(depth);
  const child = (next?: Node | null): Render => build(next, depth + 1);
  const expression = (next: Node): Compute => buildExpression(next, depth, child);
  switch (node.typename) {
    case 'Root':
    case 'NodeList': {
      const parts = node.children.map((part) => build(part, depth));
      return (scope) => parts.reduce((text, part) => append(text, part(scope)), '');
    }
    case 'Output': {
      const value = expression(node.children[0] as Node);
      return (scope) => toText(value(scope));
    }
    case 'If': {
      const [condition, body] = [expression(node.cond), child(node.body)];
      const otherwise = child(node.else_);
      return (scope) => (isTrue(condition(scope)) ? body(scope) : otherwise(scope));
    }
    case 'For':
      return buildLoop(node, child, expression);
    case 'Set': {
      const assign = assigning(node.targets);
      const value = expression((node.value as Node | null) ?? node.body);
      return (scope) => {
        assign(scope, value(scope));
        return '';
      };
    }
    default:
      throw new SyntaxError(`A template cannot use ${node.typename}.`);
  }
}

/** Sets one variable, or unpacks a value into several. */
function assigning(targets: Node[]): (scope: Scope, value: unknown) => void {
  const names = targets.map(({ typename, value }) => {
    if (typename !== 'Symbol') throw new SyntaxError('Only a plain name can be set.');
    return value as string;
  });
  return (scope, value) => {
    const values = names.length === 1 ? [value] : toList(value);
    if (values.length !== names.length) {
      throw new TypeError(`Cannot unpack ${values.length} values into ${names.join(', ')}.`);
    }
    for (const [index, name] of names.entries()) scope.set(name, values[index]);
  };
}

function buildLoop(
  node: Node,
  child: (node?: Node | null) => Render,
  expression: (node: Node) => Compute,
): Render {
  const { name, arr } = node;
  const assign = assigning(name.typename === 'Array' ? name.children : [name]);
  // The parser takes `for item in items if condition` for an inline `if`.
  const isFiltered = arr.typename === 'InlineIf' && !arr.else_;
  const source = expression(isFiltered ? arr.body : arr);
  const condition = isFiltered ? expression(arr.cond) : () => true;
  const [body, otherwise] = [child(node.body), child(node.else_)];

  function scopeOf(outer: Scope, item: unknown): Scope {
    const scope = outer.inner();
    assign(scope, item);
    return scope;
  }

  return (outer) => {
    const all = toList(source(outer));
    outer.spend(all.length);
    const items = all.filter((item) => !isFiltered || isTrue(condition(scopeOf(outer, item))));
    if (items.length === 0) return otherwise(outer);
    return items.reduce<string>((text, item, index) => {
      const scope = scopeOf(outer, item);
      scope.set('loop', loopFacts(items, index));
      return append(text, body(scope));
    }, '');
  };
}

function loopFacts(items: readonly unknown[], index: number): JobRecord {
  const { length } = items;
  return {
    length,
    index: index + 1,
    index0: index,
    revindex: length - index,
    revindex0: length - index - 1,
    first: index === 0,
    last: index === length - 1,
    previtem: items[index - 1],
    nextitem: items[index + 1],
  };
}
