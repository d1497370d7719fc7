import { ByteWriter, ParquetWriter } from 'hyparquet-writer';
import type { Columns, ParquetType } from './types.js';

type SchemaElement = ParquetWriter['schema'][number];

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

const schemaOf = (columns: Columns): SchemaElement[] => [
  { name: 'root', num_children: columns.length },
  ...columns.map(([name, type]): SchemaElement => ({
    name,
    repetition_type: 'OPTIONAL',
    ...ELEMENTS[type],
  })),
];

/** Makes the bytes of one file, piece by piece. */
export class Encoder {
  readonly #columns: Columns;
  readonly #bytes = new ByteWriter();
  readonly #writer: ParquetWriter;

  constructor(columns: Columns) {
    this.#columns = columns;
    // The library's own JSON would round a bigint, so it gets text, and only the footer says JSON.
    const asText: Columns = columns.map(([name, type]) => [
      name,
      type === 'json' ? 'string' : type,
    ]);
    // Without a list of metadata, fastparquet ruins the file when it appends to it.
    const schema = schemaOf(asText);
    this.#writer = new ParquetWriter({ writer: this.#bytes, schema, kvMetadata: [] });
  }

  async rowGroup(rows: readonly unknown[][]): Promise<Uint8Array> {
    const columnData = this.#columns.map(([name], at) => ({
      name,
      data: rows.map((row) => row[at]),
    }));
    await this.#writer.write({ columnData, rowGroupSize: rows.length });
    return this.#take();
  }

  async footer(): Promise<Uint8Array> {
    this.#writer.schema = schemaOf(this.#columns);
    await this.#writer.finish();
    return this.#take();
  }

  #take(): Uint8Array {
    const bytes = this.#bytes.getBytes().slice();
    this.#bytes.index = 0;
    return bytes;
  }
}
