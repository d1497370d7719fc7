// All that is used of hyparquet's inner files. Its public reader believes a damaged page, so the
// pages are checked here first, which takes the same parts. Its version is held to one minor release.
export { assembleColumn } from 'hyparquet/src/assemble.js';
export { parquetHeader, readColumn } from 'hyparquet/src/column.js';
export { DEFAULT_PARSERS } from 'hyparquet/src/convert.js';
export { deltaBinaryUnpack } from 'hyparquet/src/delta.js';
export { readRleBitPackedHybrid } from 'hyparquet/src/encoding.js';
export { markGeoColumns } from 'hyparquet/src/geoparquet.js';
export {
  getMaxDefinitionLevel,
  getMaxRepetitionLevel,
  isFlatColumn,
} from 'hyparquet/src/schema.js';
export { readVarInt } from 'hyparquet/src/thrift.js';
