import type { FileCodec } from '../codecs/codec.js';
import { decodeCsv } from '../codecs/csv/decode.js';
import type { CsvSettings } from '../codecs/csv/options.js';
import { decodeJsonLines } from '../codecs/json-lines/codec.js';
import type { Format } from './file-rows.js';
import type { Remake } from './remade.js';

export const csvFormat = (settings: CsvSettings): Format => ({
  decode: (input) => decodeCsv(input, settings),
  encoding: settings.encoding,
  remake: settings.decode,
});

/** Its codec calls `decode`, since the elements of a split line stand or fall together. */
export const jsonLinesFormat = (settings: Parameters<typeof decodeJsonLines>[1]): Format => ({
  decode: (input) => decodeJsonLines(input, settings),
  encoding: settings.encoding,
});

export const ownFormat = (
  codec: Required<Pick<FileCodec, 'decode'>>,
  { decode }: { readonly decode?: Remake | undefined },
): Format => ({ decode: (input) => codec.decode(input), remake: decode });
