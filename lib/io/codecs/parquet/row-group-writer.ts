import { ByteWriter, ParquetWriter } from 'hyparquet-writer';
import { MEGABYTE } from '../record-size.js';
import type { ColumnTypes, ParquetType } from './types.js';

type SchemaElement = ParquetWriter['schema'][number];

/** A row group ends early at about this size, so that large records do not fill the memory. */
const GROUP_BYTES = 64 * MEGABYTE;

const ELEMENTS: Record<ParquetType, Partial<SchemaElement>> = {
  string: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
  boolean: { type: 'BOOLEAN' },
  int32: { type: 'INT32' },
  int64: { type: 'INT64' },
  double: { type: 'DOUBLE' },
  timestamp: { type: 'INT64', converted_type: 'TIMESTAMP_MILLIS' },
  bytes: { type: 'BYTE_ARRAY' },
  json: { type: 'BYTE_ARRAY', converted_type: 'JSON' },
};

const schemaOf = (columns: ColumnTypes): SchemaElement[] => [
  { name: 'root', num_children: columns.length },
  ...columns.map(([name, type]): SchemaElement => ({
    name,
    repetition_type: 'OPTIONAL',
    ...ELEMENTS[type],
  })),
];

const sizeOf = (value: unknown): number =>
  typeof value === 'string' || value instanceof Uint8Array ? value.length : 8;

/** Makes the bytes of one file, a row group at a time. */
export class RowGroupWriter {
  readonly #columns: ColumnTypes;
  readonly #groupSize: number;
  readonly #bytes = new ByteWriter();
  readonly #writer: ParquetWriter;
  #group: unknown[][] = [];
  #groupBytes = 0;

  constructor(columns: ColumnTypes, groupSize: number) {
    this.#columns = columns;
    this.#groupSize = groupSize;
    // The library's own JSON would round a bigint, so it gets text, and only the footer says JSON.
    const asText: ColumnTypes = columns.map(([name, type]) => [
      name,
      type === 'json' ? 'string' : type,
    ]);
    // Without a list of metadata, fastparquet ruins the file when it appends to it.
    const schema = schemaOf(asText);
    this.#writer = new ParquetWriter({ writer: this.#bytes, schema, kvMetadata: [] });
  }

  /** Gives the bytes of the groups that these rows complete. */
  async add(rows: readonly unknown[][]): Promise<Uint8Array> {
    const before = this.#bytes.index;
    for (const row of rows) {
      this.#group.push(row);
      for (const value of row) this.#groupBytes += sizeOf(value);
      const isFull = this.#group.length === this.#groupSize || this.#groupBytes >= GROUP_BYTES;
      if (isFull) await this.#endGroup();
    }
    return this.#bytes.index > before ? this.#take() : new Uint8Array();
  }

  /** Gives the last group and the footer. */
  async finish(): Promise<Uint8Array> {
    if (this.#group.length > 0) await this.#endGroup();
    this.#writer.schema = schemaOf(this.#columns);
    await this.#writer.finish();
    return this.#take();
  }

  async #endGroup(): Promise<void> {
    const rows = this.#group;
    [this.#group, this.#groupBytes] = [[], 0];
    const columnData = this.#columns.map(([name], at) => ({
      name,
      data: rows.map((row) => row[at]),
    }));
    await this.#writer.write({ columnData, rowGroupSize: rows.length });
  }

  #take(): Uint8Array {
    const bytes = this.#bytes.getBytes().slice();
    this.#bytes.index = 0;
    return bytes;
  }
}
