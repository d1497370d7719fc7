// What people give a reader of text by mistake. Each would else be blamed on its encoding, or be a
// header with no rows.

/** As many bytes as the longest signature has. */
export const SIGNATURE_BYTES = 16;

const EXPORT = 'Export its table as text, such as CSV.';
const UNPACK = 'Unpack it first.';

const SIGNATURES: readonly (readonly [start: string, problem: string])[] = [
  ['\x1f\x8b', 'a gzip file. Give it a name that ends in .gz, or unzip it first.'],
  ['PK\x03\x04', 'a zip archive, or a workbook such as .xlsx. Unzip it, or save its sheet as CSV.'],
  ['\xd0\xcf\x11\xe0', 'an Office file, such as an .xls workbook. Save its sheet as CSV.'],
  ['PAR1\x15', 'a Parquet file. Read it with readParquet, or in a job with parquet.read.'],
  ['%PDF-', `a PDF file. ${EXPORT}`],
  ['SQLite format 3\0', `a SQLite database. ${EXPORT}`],
  ['\x28\xb5\x2f\xfd', `a Zstandard file. ${UNPACK}`],
  ['\xfd7zXZ', `an xz file. ${UNPACK}`],
  ...Array.from('123456789', (level) => [`BZh${level}1AY&SY`, `a bzip2 file. ${UNPACK}`] as const),
  ['Rar!\x1a\x07', `a RAR archive. ${UNPACK}`],
  ['Obj\x01', `an Avro file. ${EXPORT}`],
  ['ARROW1\0', `an Arrow or Feather file. ${EXPORT}`],
  ['{\\rtf1', 'an RTF document. Save it as plain text.'],
  ['7z\xbc\xaf', `a 7z archive. ${UNPACK}`],
];

/** Says what a file that begins with these bytes is, and the cure, if it is known not to be text. */
export function binaryFormat(bytes: Uint8Array): string | undefined {
  const head = String.fromCharCode(...bytes.subarray(0, SIGNATURE_BYTES));
  return SIGNATURES.find(([start]) => head.startsWith(start))?.[1];
}

/** UTF-16 with no byte order mark is valid UTF-8, in which every other character is a NUL. */
export const wideTextProblem = (firstLine: string): string | undefined =>
  /^\0?[^\0]\0[^\0]\0|^\0?[[{]\0$/.test(firstLine)
    ? "this is not plain text. Save the file as UTF-8, or set encoding, such as 'utf-16le'."
    : undefined;

const DOCUMENT = /^<(?:!doctype\s|\?xml\s|!--|(?:html|head|body|table)(?:\s|>(?![,;\t|])))/i;
const ELEMENT = /^<[a-z][^,;\t|]*>.*<\/[a-z][\w:-]*>$/i;

/** The same for a first line of markup. A row of data, unlike a header, may well hold an element. */
export function markupProblem(firstLine: string, mayBeData = false): string | undefined {
  const line = firstLine.trim();
  const ends = line.length > 400 ? line.slice(0, 200) + line.slice(-200) : line;
  return DOCUMENT.test(ends) || (!mayBeData && ELEMENT.test(ends))
    ? 'this is an HTML or XML page, such as a failed download leaves. Fetch or export the data again.'
    : undefined;
}
