import { isAlias, isMap, isScalar, isSeq, type ParsedNode, type YAMLMap } from 'yaml';
import { MOST_VALUES, TOO_MUCH } from './limits.js';
import { NO_BREAK } from './parse-yaml.js';
import { readScalar, type Scalar } from './scalars.js';

/**
 * A value and where it is written. An alias shares the children of its anchor. A mistake stands in
 * the place of a value, so that it counts only if the job uses that value.
 */
export type Tree = { readonly offset: number; readonly keyOffset?: number } & (
  | { readonly kind: 'scalar'; readonly value: Scalar; readonly source: string }
  | { readonly kind: 'list' | 'map'; readonly children: ReadonlyMap<string, Tree> }
  | { readonly kind: 'mistake'; readonly problem: string }
);

const KNOWN_TAG = /^tag:yaml\.org,2002:(?:str|int|float|bool|null|seq|map)$/;

const mistake = (offset: number, problem: string): Tree => ({ kind: 'mistake', offset, problem });

export function toTree(document: ParsedNode | null): Tree {
  const anchors = new Map<string, Tree>();
  let merged = 0;

  function convert(node: ParsedNode | null, fallbackOffset: number): Tree {
    if (!node) return { kind: 'scalar', value: null, source: '', offset: fallbackOffset };
    const [offset] = node.range;
    if (isAlias(node)) {
      const problem =
        'No anchor of this name ends before here. Text that starts with * needs quotes.';
      return anchors.get(node.source) ?? mistake(offset, problem);
    }
    const tree = convertContent(node, offset);
    if (node.anchor) anchors.set(node.anchor, tree);
    return tree;
  }

  function convertContent(node: ParsedNode, offset: number): Tree {
    if (node.tag && !KNOWN_TAG.test(node.tag)) {
      return mistake(offset, 'This tag is not known. Text that starts with ! needs quotes.');
    }
    if (isMap(node)) return convertMap(node, offset);
    if (isSeq(node)) {
      const items = node.items.map((item, i) => [String(i), convert(item, offset)] as const);
      return { kind: 'list', offset, children: new Map(items) };
    }
    const isText = node.tag ? node.tag.endsWith(':str') : isScalar(node) && node.type !== 'PLAIN';
    const { source } = node;
    return { kind: 'scalar', offset, source, value: isText ? source : readScalar(source) };
  }

  function convertMap({ items }: YAMLMap.Parsed, offset: number): Tree {
    const inherited = new Map<string, Tree>();
    const own = new Map<string, Tree>();
    for (const { key, value } of items) {
      const [keyOffset] = key.range;
      if (!isScalar(key)) {
        return mistake(keyOffset, 'A key must be text. A value that starts with {{ needs quotes.');
      }
      if (key.source.startsWith('\u00a0')) return mistake(keyOffset, NO_BREAK);
      const child = convert(value, keyOffset);
      if (key.source !== '<<' || key.type !== 'PLAIN') {
        const isRepeated = own.has(key.source);
        const repeated = mistake(keyOffset, 'This key is already in the map.');
        own.set(key.source, isRepeated ? repeated : { ...child, keyOffset });
        continue;
      }
      // Of several maps to merge, the first wins.
      for (const source of child.kind === 'list'
        ? [...child.children.values()].reverse()
        : [child]) {
        if (source.kind === 'mistake') return source;
        if (source.kind !== 'map') return mistake(keyOffset, '<< takes a map or a list of maps.');
        merged += source.children.size + 1;
        if (merged > MOST_VALUES) return mistake(keyOffset, TOO_MUCH);
        for (const [name, tree] of source.children) inherited.set(name, tree);
      }
    }
    return { kind: 'map', offset, children: new Map([...inherited, ...own]) };
  }

  return convert(document, 0);
}

export const childOf = (tree: Tree | undefined, key: string | number): Tree | undefined =>
  tree && 'children' in tree ? tree.children.get(String(key)) : undefined;

export const keysOf = (tree: Tree | undefined): string[] =>
  tree && 'children' in tree ? [...tree.children.keys()] : [];

/** Keys and indexes that lead to a place in a document. */
export type Path = readonly (string | number)[];
