import type { SchemaTree } from 'hyparquet';
import { describe } from '../../../base/options.js';
import { toJson } from '../../json/to-json.js';
import { markOf, takeOverLeaf, type Convert } from './leaves.js';
import type { ReadParquetOptions } from './options.js';
import { demand, problemIn } from './problem.js';

export interface Leaf {
  /** The place of its chunk in each row group. */
  readonly index: number;
  /** From the root down to the leaf. */
  readonly schemaPath: SchemaTree[];
  /** Its path, as its chunks have it. */
  readonly names: readonly string[];
  readonly convert?: Convert;
}

export interface ChosenColumn {
  readonly name: string;
  readonly tree: SchemaTree;
  readonly leaves: readonly Leaf[];
  /** For a row's value, once it is assembled from the leaves. */
  readonly convert?: Convert;
}

const MOST_LISTED = 40;

/** The columns to read. It changes the schema, so that hyparquet leaves to us what it gets wrong. */
export function chooseColumns(root: SchemaTree, options: ReadParquetOptions): ChosenColumn[] {
  // Some writers call the root repeated, which hyparquet would count as a level.
  root.element.repetition_type = 'REQUIRED';
  let count = 0;
  const leavesOf = (schemaPath: SchemaTree[], node: SchemaTree): Leaf[] => {
    if (node.children.length > 0) {
      return node.children.flatMap((child) => leavesOf([...schemaPath, node], child));
    }
    const leaf = { index: count++, schemaPath: [...schemaPath, node], names: node.path };
    // hyparquet tells leaves apart by their paths joined with dots, and names may hold dots.
    node.path = [String(leaf.index)];
    return [leaf];
  };
  const all = root.children.map((tree) => {
    return { name: tree.element.name, tree, leaves: leavesOf([root], tree) };
  });
  const wanted = options.columns && new Set(options.columns);
  const byName = new Map<string, ChosenColumn>();
  for (const column of all.filter(({ name }) => wanted?.has(name) ?? true)) {
    demand(!byName.has(column.name), `two columns are named ${describe(column.name)}`);
    byName.set(column.name, column);
  }
  const listed = all.slice(0, MOST_LISTED).map(({ name }) => name);
  if (all.length > MOST_LISTED) listed.push('…');
  return [...(wanted ?? byName.keys())].map((name) => {
    const column = byName.get(name);
    demand(column, `there is no column ${describe(name)}. There are: ${listed.join(', ')}`);
    return takeOver(column, options.binaryAsText ?? false);
  });
}

function takeOver({ name, tree, leaves }: ChosenColumn, binaryAsText: boolean): ChosenColumn {
  try {
    const taken = leaves.map((leaf) => {
      if (leaf.schemaPath.some(isVariant)) return leaf;
      const { element } = leaf.schemaPath.at(-1) as SchemaTree;
      return { ...leaf, convert: takeOverLeaf(element, binaryAsText) };
    });
    return { name, tree, leaves: taken, convert: forField(tree) };
  } catch (error) {
    throw problemIn(`column ${describe(name)}`, error);
  }
}

const isVariant = ({ element }: SchemaTree): boolean => markOf(element) === 'VARIANT';
const isRepeated = ({ element }: SchemaTree): boolean => element.repetition_type === 'REPEATED';

type Fields = Record<string, unknown>;

function forField(node: SchemaTree): Convert | undefined {
  const convert = node.children.length > 0 && !isVariant(node) ? forGroup(node) : undefined;
  if (!convert) return undefined;
  if (isRepeated(node)) return (items) => (items as unknown[]).map(convert);
  return (value) => (value === null ? null : convert(value));
}

function forGroup(group: SchemaTree): Convert | undefined {
  const [entry] = group.children as [SchemaTree];
  const mark = group.children.length === 1 && isRepeated(entry) ? markOf(group.element) : undefined;
  group.element.converted_type = undefined;
  if (mark === 'LIST') return forList(group, entry);
  const isMap = mark?.startsWith('MAP') && [1, 2].includes(entry.children.length);
  return isMap ? forMap(entry) : forStruct(group);
}

/** In older files the repeated field is itself the element. The format says how to tell. */
function forList(list: SchemaTree, entry: SchemaTree): Convert | undefined {
  const { name } = entry.element;
  const [element, another] = entry.children;
  const isOldName = name === 'array' || name === `${list.element.name}_tuple`;
  if (!element || another || isRepeated(element) || isOldName) {
    const convert = forField(entry) ?? ((items) => items);
    entry.element.name = 'items';
    return (value) => convert((value as Fields).items);
  }
  list.element.converted_type = 'LIST';
  const convert = forField(element);
  return convert && ((items) => (items as unknown[]).map(convert));
}

/** hyparquet would lose a key `__proto__`, and keys that differ but print alike. */
function forMap(entry: SchemaTree): Convert {
  const [ofKey, ofValue] = entry.children.map(forField);
  entry.element = { name: 'entries', repetition_type: 'REPEATED' };
  for (const [at, { element }] of entry.children.entries()) element.name = at ? 'value' : 'key';
  return (map) =>
    Object.fromEntries(
      (map as { entries: Fields[] }).entries.map(({ key, value = null }) => [
        keyText(ofKey ? ofKey(key) : key),
        ofValue ? ofValue(value) : value,
      ]),
    );
}

function keyText(key: unknown): string {
  if (key instanceof Date) return key.toISOString();
  if (key instanceof Uint8Array) return Buffer.from(key).toString('base64');
  return typeof key === 'string' || typeof key === 'number' ? String(key) : toJson(key);
}

function forStruct({ children }: SchemaTree): Convert | undefined {
  const names = children.map(({ element }) => element.name);
  demand(new Set(names).size === names.length, 'two of its fields have one name');
  const converts = children.map(forField);
  if (!converts.some(Boolean) && !names.includes('__proto__')) return undefined;
  for (const [at, { element }] of children.entries()) element.name = `_${at}`;
  return (struct) =>
    Object.fromEntries(
      Object.values(struct as Fields).map((value, at) => [
        names[at] as string,
        converts[at] ? converts[at](value) : value,
      ]),
    );
}
