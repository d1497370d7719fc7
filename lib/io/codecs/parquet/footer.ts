import {
  parquetMetadata,
  parquetSchema,
  type KeyValue,
  type RowGroup,
  type SchemaElement,
  type SchemaTree,
} from 'hyparquet';
import type { SeekableFile } from '../../locations/location.js';
import { binaryFormat, SIGNATURE_BYTES } from '../other-formats.js';
import { markGeoColumns } from './hyparquet-internals.js';
import { demand, isWithin, Problem } from './problem.js';
import { checkStruct, readerOf } from './thrift.js';

/** A list or a map takes two levels. */
const DEEPEST_SCHEMA = 200;
/** The footer's length, and the four letters that end a file. */
const TAIL_BYTES = 8;
const BROKEN = 'this is not a whole Parquet file: its footer is missing or broken';

export interface Footer {
  readonly root: SchemaTree;
  readonly groups: readonly RowGroup[];
  readonly notes: readonly KeyValue[];
}

export async function readFooter(file: SeekableFile): Promise<Footer> {
  demand(file.size >= TAIL_BYTES, BROKEN);
  const tail = Buffer.from(await file.read(file.size - TAIL_BYTES, TAIL_BYTES));
  const [length, mark] = [tail.readUInt32LE() + TAIL_BYTES, tail.toString('latin1', 4)];
  demand(mark !== 'PARE', 'this Parquet file is encrypted. Write it again without encryption');
  if (mark !== 'PAR1') throw new Problem(await whatElse(file));
  demand(length <= file.size, BROKEN);
  // A copy, since hyparquet reads the whole buffer behind it.
  const bytes = new Uint8Array(await file.read(file.size - length, length));
  try {
    checkStruct(readerOf(bytes));
    const metadata = parquetMetadata(bytes.buffer, { geoparquet: false });
    checkSchema(metadata.schema);
    // Only now, since it would loop for ever on a negative count of children.
    markGeoColumns(metadata.schema, metadata.key_value_metadata);
    for (const { num_rows } of metadata.row_groups) demand(num_rows >= 0n, BROKEN);
    const { row_groups: groups, key_value_metadata: notes = [] } = metadata;
    return { root: parquetSchema(metadata), groups, notes };
  } catch (cause) {
    throw cause instanceof TooDeep ? cause : new Problem(BROKEN, { cause });
  }
}

async function whatElse(file: SeekableFile): Promise<string> {
  const head = Buffer.from(await file.read(0, Math.min(file.size, SIGNATURE_BYTES)));
  if (head.toString('latin1').startsWith('PAR1')) return BROKEN;
  const format = binaryFormat(head)?.replace(/\.$/, '');
  return format ? `this is not Parquet, but ${format}` : `${BROKEN}, and it does not begin as one`;
}

class TooDeep extends Problem {}

/** The schema is a tree laid out flat, in which each group is followed by its children. */
function checkSchema(schema: readonly SchemaElement[]): void {
  const toCome = [1];
  for (const { name, type, num_children: children = 0 } of schema) {
    const left = toCome.pop();
    const isLeaf = children === 0 && toCome.length > 0;
    demand(left && typeof name === 'string' && isWithin(children, schema.length), BROKEN);
    demand(!isLeaf || type, BROKEN);
    if (toCome.push(left - 1, children) > DEEPEST_SCHEMA) {
      throw new TooDeep(`its columns are nested over ${DEEPEST_SCHEMA} deep`);
    }
    while (toCome.at(-1) === 0) toCome.pop();
  }
}
