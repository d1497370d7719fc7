// Bytes in a text format are `\x` and hex, as PostgreSQL has them. Base64 cannot be told from a word.

const HEX = /^\\x[\da-f]*$/i;

export const bytesText = (bytes: Uint8Array): string =>
  `\\x${Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('hex')}`;

export const parseBytes = (text: string): Buffer | undefined =>
  text.length % 2 === 0 && HEX.test(text) ? Buffer.from(text.slice(2), 'hex') : undefined;
