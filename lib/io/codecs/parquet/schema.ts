import type { ParquetWriter } from 'hyparquet-writer';
import type { ColumnType, Element, Field, LeafType } from './types.js';

type SchemaElement = ParquetWriter['schema'][number];

/** A schema is a tree laid out flat, in which each group is followed by its children. */
export function schemaOf(
  fields: readonly Field[],
  ofLeaf: (leaf: LeafType) => Element,
): SchemaElement[] {
  function elementsOf(name: string, type: ColumnType): SchemaElement[] {
    const own = { name, repetition_type: type.isRequired ? 'REQUIRED' : 'OPTIONAL' } as const;
    const wrapped = (mark: 'LIST' | 'MAP', entry: string, count: number): SchemaElement[] => [
      { ...own, num_children: 1, converted_type: mark },
      { name: entry, repetition_type: 'REPEATED', num_children: count },
    ];
    if (type.kind === 'list') {
      return [...wrapped('LIST', 'list', 1), ...elementsOf('element', type.item)];
    }
    if (type.kind === 'map') {
      const parts = [...elementsOf('key', type.key), ...elementsOf('value', type.value)];
      return [...wrapped('MAP', 'key_value', 2), ...parts];
    }
    if ('fields' in type)
      return [{ ...own, num_children: type.fields.length }, ...all(type.fields)];
    return [{ ...ofLeaf(type), num_children: undefined, ...own } as SchemaElement];
  }
  const all = (some: readonly Field[]): SchemaElement[] =>
    some.flatMap(({ name, type }) => elementsOf(name, type));
  return [{ name: 'root', num_children: fields.length }, ...all(fields)];
}

export function leavesOf(type: ColumnType): LeafType[] {
  if (type.kind === 'list') return leavesOf(type.item);
  if (type.kind === 'map') return [type.key, type.value].flatMap(leavesOf);
  return 'fields' in type ? type.fields.flatMap((field) => leavesOf(field.type)) : [type];
}
