import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';

/** As in `application/json`, without parameters. */
export const mediaTypeOf = (contentType?: string | null): string =>
  (contentType ?? '').replace(/;.*/s, '').trim().toLowerCase();

export const charsetOf = (contentType?: string | null): string =>
  /;\s*charset\s*=\s*"?([^\s";]+)/i.exec(contentType ?? '')?.[1]?.toLowerCase() ?? 'utf-8';

export type BodyFormat = 'json' | 'json-lines' | 'form';

export const TYPE_OF_FORMAT = {
  json: 'application/json',
  'json-lines': 'application/x-ndjson',
  form: 'application/x-www-form-urlencoded',
};

/** What a body must be to have this label, if it is a format that this package knows. */
export function formatOf(contentType?: string | null): BodyFormat | undefined {
  const type = mediaTypeOf(contentType);
  if (/ndjson|jsonl|json-lines/.test(type)) return 'json-lines';
  if (type.includes('json')) return 'json';
  return type === TYPE_OF_FORMAT.form ? 'form' : undefined;
}

/** Throws a `RangeError` for an unknown charset, and if `fatal` a `TypeError` for a stray byte. */
export const decoded = (bytes: Uint8Array, charset: string, fatal: boolean): string => {
  // A mark outranks the label, as in a browser. Java's UTF-16 is big-endian, and says so only there.
  const decoder = new TextDecoder(getBOMEncoding(bytes) ?? charset, { fatal });
  // Without `stream`, some versions of Node read Windows-1252 as Latin-1, and lose the euro sign.
  return decoder.decode(bytes, { stream: true }) + decoder.decode();
};
