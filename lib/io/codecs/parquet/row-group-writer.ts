import type { KeyValue, RowGroup } from 'hyparquet';
import { ByteWriter, ParquetWriter, type ColumnSource } from 'hyparquet-writer';
import { MEGABYTE } from '../record-size.js';
import { sizeOf } from './long-text.js';
import { recast } from './recast.js';
import { leavesOf, schemaOf } from './schema.js';
import { int96Of } from './times.js';
import { nameOf, NULL_TYPE, type ColumnType, type Element, type Field } from './types.js';
import type { LeafType } from './types.js';

/** A row group ends early at about this size, so that large records do not fill the memory. */
const GROUP_BYTES = 8 * MEGABYTE;

const LONGEST_BOUND = 1024;

/** In the heap: what a value takes beside its content, and a written chunk's entry in the index. */
const HELD = { value: 48, chunk: 1500 };

const TEXT: Element = { type: 'BYTE_ARRAY', converted_type: 'UTF8' };
const TWELVE_BYTES: Element = { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 12 };

/** The library's own JSON would round a bigint, and it has no INT96. Only the footer names those. */
function asWritten({ kind, element }: LeafType): Element {
  if (kind === 'text' || kind === 'json') return TEXT;
  return element.type === 'INT96' ? TWELVE_BYTES : element;
}

const hasMinusZero = (stored: unknown): boolean =>
  typeof stored === 'object' && stored !== null && !(stored instanceof Uint8Array)
    ? Object.values(stored).some(hasMinusZero)
    : Object.is(stored, -0);

function withInt96(stored: unknown, type: ColumnType): unknown {
  if (stored === null) return null;
  if ('element' in type) return type.element.type === 'INT96' ? int96Of(stored as bigint) : stored;
  if (type.kind === 'list') return (stored as unknown[]).map((item) => withInt96(item, type.item));
  const convert = (parts: Record<string, unknown>, fields: readonly Field[]): unknown =>
    Object.fromEntries(fields.map(({ name, type }) => [name, withInt96(parts[name], type)]));
  if (type.kind !== 'map') return convert(stored as Record<string, unknown>, type.fields);
  const entry = (['key', 'value'] as const).map((name) => ({ name, type: type[name] }));
  return (stored as Record<string, unknown>[]).map((parts) => convert(parts, entry));
}

function sourceOf({ name, type }: Field, stored: unknown[]): ColumnSource {
  const leaves = leavesOf(type);
  const hasInt96 = leaves.some(({ element }) => element.type === 'INT96');
  // The library's dictionary would take -0 for 0.
  const isPlain = leaves.some(({ kind }) => kind === 'float') && stored.some(hasMinusZero);
  return {
    name,
    data: hasInt96 ? stored.map((value) => withInt96(value, type)) : stored,
    encoding: isPlain ? 'PLAIN' : undefined,
    // Neither sorts as its bytes do.
    statistics: !hasInt96 && !leaves.some(({ kind }) => kind === 'interval'),
  };
}

/** The library holds each group's least and greatest value until the footer, and a slice of text holds all of it. */
function shrinkBounds(group: RowGroup | undefined): void {
  for (const { meta_data: chunk } of group?.columns ?? []) {
    const bounds = chunk?.type === 'BYTE_ARRAY' ? chunk.statistics : undefined;
    const both = [bounds?.min_value, bounds?.max_value];
    if (!bounds || !both.every((value) => typeof value === 'string' || value instanceof Uint8Array))
      continue;
    const isShort = both.every(({ length }) => length <= LONGEST_BOUND);
    [bounds.min_value, bounds.max_value] = isShort ? both.map((value) => Buffer.from(value)) : [];
  }
}

const nulls = (count: number): null[] => new Array<null>(count).fill(null);
const signature = (fields: readonly Field[]): string =>
  JSON.stringify(fields.map(({ name, type }) => [name, nameOf(type)]));

/**
 * Makes the bytes of one file, a row group at a time. At any time a column may be added after the
 * others, or get its first type. A type may change only until the first group is written.
 */
export class RowGroupWriter {
  readonly #groupSize: number;
  readonly #mayGrow: boolean;
  readonly #bytes = new ByteWriter();
  readonly #writer = new ParquetWriter({ writer: this.#bytes, schema: [] });
  #fields: readonly Field[] = [];
  #group: unknown[][] = [];
  #groupRows = 0;
  #groupBytes = 0;
  /** How many columns each written group has. */
  readonly #widths: number[] = [];
  #kept: { readonly signature: string; readonly notes: KeyValue[] } | undefined;

  /** A file that `mayGrow` leaves the type of a column with no value to whoever adds to it. */
  constructor(groupSize: number, mayGrow: boolean) {
    this.#groupSize = groupSize;
    this.#mayGrow = mayGrow;
  }

  get hasGroups(): boolean {
    return this.#widths.length > 0;
  }

  get heldBytes(): number {
    const perColumn = HELD.value * this.#groupRows + HELD.chunk * this.#widths.length;
    return this.#groupBytes + this.#fields.length * perColumn + this.#bytes.buffer.byteLength;
  }

  takes(fields: readonly Field[]): boolean {
    const stays = ({ type }: Field, at: number): boolean =>
      type === NULL_TYPE || nameOf(type) === nameOf((fields[at] as Field).type);
    return !this.hasGroups || this.#fields.every(stays);
  }

  /** Arrow notes what Parquet has no type for, such as a zone's name. That holds while the columns stay. */
  keep(fields: readonly Field[], notes: readonly KeyValue[]): void {
    const own = notes.filter(({ key }) => key === 'ARROW:schema');
    this.#kept = { signature: signature(fields), notes: own };
  }

  /** Takes stored values by column, and gives the bytes of the groups that they complete. */
  async add(fields: readonly Field[], values: readonly unknown[][]): Promise<Uint8Array> {
    this.#group = fields.map((field, at) => {
      const [held, type] = [this.#group[at], this.#fields[at]?.type];
      return held && type ? recast(held, type, field) : nulls(this.#groupRows);
    });
    this.#fields = fields;
    const before = this.#bytes.index;
    for (let row = 0; row < (values[0]?.length ?? 0); row++) {
      for (let at = 0; at < fields.length; at++) {
        const value = values[at]?.[row];
        this.#group[at]?.push(value);
        this.#groupBytes += sizeOf(value);
      }
      const isFull = ++this.#groupRows === this.#groupSize || this.#groupBytes >= GROUP_BYTES;
      if (isFull) await this.#endGroup();
    }
    return this.#bytes.index > before ? this.#take() : new Uint8Array();
  }

  /** Ends the group early, and gives its bytes. */
  async flush(): Promise<Uint8Array> {
    if (this.#groupRows === 0) return new Uint8Array();
    await this.#endGroup();
    return this.#take();
  }

  /** Gives the last group and the footer. */
  async finish(): Promise<Uint8Array> {
    if (this.#groupRows > 0) await this.#endGroup();
    const writer = this.#writer;
    for (const [at, width] of this.#widths.entries()) {
      if (width < this.#fields.length)
        await this.#complete(writer.row_groups[at] as RowGroup, width);
    }
    writer.schema = schemaOf(this.#fields, (leaf) =>
      leaf === NULL_TYPE && !this.#mayGrow ? TEXT : leaf.element,
    );
    // A chunk of nulls has the same bytes in every type.
    const leaves = writer.schema.filter(({ type }) => type);
    for (const { columns } of writer.row_groups) {
      for (const [at, { meta_data }] of columns.entries()) {
        Object.assign(meta_data as object, { type: leaves[at]?.type });
      }
    }
    // Without a list of metadata, fastparquet ruins the file when it appends to it.
    writer.kvMetadata = this.#kept?.signature === signature(this.#fields) ? this.#kept.notes : [];
    await writer.finish();
    return this.#take();
  }

  async #endGroup(): Promise<void> {
    const group = this.#group;
    [this.#group, this.#groupRows, this.#groupBytes] = [group.map(() => []), 0, 0];
    this.#widths.push(group.length);
    await this.#write(this.#fields, group);
  }

  /** Gives an early group its nulls for the columns that came later. Chunks may lie anywhere. */
  async #complete(group: RowGroup, width: number): Promise<void> {
    const late = this.#fields.slice(width);
    const empty = nulls(Number(group.num_rows));
    await this.#write(
      late,
      late.map(() => empty),
    );
    group.columns.push(...(this.#writer.row_groups.pop() as RowGroup).columns);
    this.#writer.num_rows -= group.num_rows;
  }

  async #write(fields: readonly Field[], values: unknown[][]): Promise<void> {
    this.#writer.schema = schemaOf(fields, asWritten);
    const columnData = fields.map((field, at) => sourceOf(field, values[at] as unknown[]));
    await this.#writer.write({ columnData, rowGroupSize: values[0]?.length });
    shrinkBounds(this.#writer.row_groups.at(-1));
  }

  #take(): Uint8Array {
    const bytes = this.#bytes.getBytes().slice();
    this.#bytes.index = 0;
    return bytes;
  }
}
