import type { SchemaTree } from 'hyparquet';
import { describe } from '../../../base/options.js';
import { takeOverLeaf, type Convert } from './leaves.js';
import type { ReadParquetOptions } from './options.js';
import { demand, problemIn } from './problem.js';
import { markOf, NULL_TYPE, type ColumnType, type Field } from './types.js';

export interface Leaf {
  /** The place of its chunk in each row group. */
  readonly index: number;
  /** From the root down to the leaf. */
  readonly schemaPath: SchemaTree[];
  /** Its path, as its chunks have it. */
  readonly names: readonly string[];
  readonly convert?: Convert;
  readonly isJson?: boolean;
}

export interface ChosenColumn extends Field {
  readonly tree: SchemaTree;
  readonly leaves: readonly Leaf[];
  /** Gives the stored form of a row's value, once that is assembled from the leaves. */
  readonly convert?: Convert;
}

/** Those of `columns` that the caller can fill in, if the file lacks them. */
export interface Lacking {
  readonly mayLack?: readonly string[];
}

const MOST_LISTED = 40;

/** The columns to read. It changes the schema, so that hyparquet leaves to us what it gets wrong. */
export function chooseColumns(
  root: SchemaTree,
  options: ReadParquetOptions & Lacking,
): ChosenColumn[] {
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
  const byName = new Map<string, (typeof all)[number]>();
  for (const column of all.filter(({ name }) => wanted?.has(name) ?? true)) {
    demand(!byName.has(column.name), `two columns are named ${describe(column.name)}`);
    byName.set(column.name, column);
  }
  const listed = all.slice(0, MOST_LISTED).map(({ name }) => name);
  if (all.length > MOST_LISTED) listed.push('…');
  const isNeeded = (name: string): boolean => byName.has(name) || !options.mayLack?.includes(name);
  return [...(wanted ?? byName.keys())].filter(isNeeded).map((name) => {
    const column = byName.get(name);
    demand(column, `there is no column ${describe(name)}. There are: ${listed.join(', ')}`);
    return takeOver(column, options.binaryAsText ?? false);
  });
}

interface Taken {
  readonly type: ColumnType;
  readonly convert?: Convert;
}

type TakeLeaf = (node: SchemaTree) => ColumnType;
type Fields = Record<string, unknown>;

function takeOver(column: Omit<ChosenColumn, 'type'>, binaryAsText: boolean): ChosenColumn {
  const leaves: Leaf[] = [];
  const take = (node: SchemaTree): ColumnType => {
    const leaf = column.leaves[leaves.length] as Leaf;
    const isInVariant = leaf.schemaPath.some(({ element }) => markOf(element) === 'VARIANT');
    const { type, convert } = takeOverLeaf(node.element, binaryAsText && !isInVariant);
    leaves.push({ ...leaf, convert, isJson: type.kind === 'json' });
    return type;
  };
  try {
    return { ...column, ...forField(column.tree, take), leaves };
  } catch (error) {
    throw problemIn(`column ${describe(column.name)}`, error);
  }
}

const isRepeated = ({ element }: SchemaTree): boolean => element.repetition_type === 'REPEATED';

const listOf = ({ type, convert }: Taken): Taken => ({
  type: { kind: 'list', item: type },
  convert: convert && ((items) => (items as unknown[]).map(convert)),
});

function forField(node: SchemaTree, take: TakeLeaf): Taken {
  const { type, convert }: Taken =
    node.children.length > 0 ? forGroup(node, take) : { type: take(node) };
  const { repetition_type: repetition = 'OPTIONAL' } = node.element;
  if (repetition === 'OPTIONAL') {
    return { type, convert: convert && ((value) => (value === null ? null : convert(value))) };
  }
  const required = { type: { ...type, isRequired: true }, convert };
  return repetition === 'REPEATED' ? listOf(required) : required;
}

function forGroup(group: SchemaTree, take: TakeLeaf): Taken {
  const [entry] = group.children as [SchemaTree];
  const mark = markOf(group.element);
  const isWrapper = group.children.length === 1 && isRepeated(entry);
  group.element.converted_type = undefined;
  if (isWrapper && mark === 'LIST') return forList(group, entry, take);
  const isMap = isWrapper && mark?.startsWith('MAP') && [1, 2].includes(entry.children.length);
  if (isMap) return forMap(entry, take);
  const struct = forStruct(group, mark === 'VARIANT' ? 'variant' : 'struct', take);
  group.element.logical_type = undefined;
  return struct;
}

/** In older files the repeated field is itself the element. The format says how to tell. */
function forList(list: SchemaTree, entry: SchemaTree, take: TakeLeaf): Taken {
  const { name } = entry.element;
  const [element, another] = entry.children;
  const isOldName = name === 'array' || name === `${list.element.name}_tuple`;
  if (!element || another || isRepeated(element) || isOldName) {
    const { type, convert = (items: unknown) => items } = forField(entry, take);
    entry.element.name = 'items';
    return { type, convert: (value) => convert((value as Fields).items) };
  }
  list.element.converted_type = 'LIST';
  return listOf(forField(element, take));
}

/** hyparquet would lose a key `__proto__`, and keys that differ but print alike. */
function forMap(entry: SchemaTree, take: TakeLeaf): Taken {
  const parts = entry.children.map((child) => forField(child, take));
  const [ofKey, ofValue] = [...parts, { type: NULL_TYPE }] as Taken[] as [Taken, Taken];
  entry.element = { name: 'entries', repetition_type: 'REPEATED' };
  for (const [at, { element }] of entry.children.entries()) element.name = at ? 'value' : 'key';
  return {
    type: { kind: 'map', key: ofKey.type, value: ofValue.type },
    convert: (map) =>
      (map as { entries: Fields[] }).entries.map(({ key, value = null }) => ({
        key: ofKey.convert ? ofKey.convert(key) : key,
        value: ofValue.convert ? ofValue.convert(value) : value,
      })),
  };
}

function forStruct({ children }: SchemaTree, kind: 'struct' | 'variant', take: TakeLeaf): Taken {
  const fields = children.map((child) => ({ name: child.element.name, ...forField(child, take) }));
  const names = new Set(fields.map(({ name }) => name));
  demand(names.size === fields.length, 'two of its fields have one name');
  const type = { kind, fields };
  if (!fields.some(({ convert }) => convert) && !names.has('__proto__')) return { type };
  for (const [at, { element }] of children.entries()) element.name = `_${at}`;
  return {
    type,
    convert(struct) {
      const values = Object.values(struct as Fields);
      return Object.fromEntries(
        fields.map(({ name, convert }, at) => [name, convert ? convert(values[at]) : values[at]]),
      );
    },
  };
}
