// When libsql reads text, it cuts it at a NUL, and aborts the process at bytes that are not UTF-8.
// So SQLite turns all text into hex digits, which costs less than finding out which text is safe.
import { isAscii, isUtf8 } from 'node:buffer';

/** The table that each column of a select is stored in, if any. */
type Origins = readonly { readonly table: string | null }[];

const FROM_ONE_TABLE = /^\s*select\s[^()]*?\sfrom\s+"?(\w+)"?\s*(?:$|where\b|limit\b)/i;

/** Whether it gives columns of one table as they are stored, and in the order in which it finds them. */
function isPlainScan(select: string, origins: Origins): boolean {
  const name = FROM_ONE_TABLE.exec(select)?.[1];
  return origins.every(({ table }) => table === name) && !/\b(union|order)\b/i.test(select);
}

/** Wraps a select. `probe` has the select's own columns, and reads nothing. */
export function textSafeSelect(select: string, origins: Origins): { sql: string; probe: string } {
  const from = `select * from (${select.trimEnd().replace(/;$/, '')}\n)`;
  const columns = origins.map((_, index) => `c${index}`);
  // An offset keeps SQLite from copying the select's expressions into each place that uses them.
  // It has SQLite copy each row instead, which a plain scan can do without.
  const fence = isPlainScan(select, origins) ? '' : ' limit -1 offset 0';
  return {
    sql:
      `with "rx-sluice rows"(${columns.join()}) as (${from}${fence}) ` +
      `select ${columns.map(textSafe).join()} from "rx-sluice rows"`,
    probe: `${from} limit 0`,
  };
}

const TOKEN = /'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--.*|\/\*[^]*?(?:\*\/|$)|[\w$\x80-\uffff]+|\S/g;

/** The same for a write, if it has `returning`. `names` are those of the columns that it gives. */
export function textSafeReturning(write: string, names: readonly string[]): string | undefined {
  const items: { text: string; isStar: boolean }[] = [];
  let start: number | undefined;
  let end = write.length;
  let from = 0;
  let depth = 0;
  let last = '';
  for (const { 0: token, index } of `${write}\n;`.matchAll(TOKEN)) {
    if (token === '(' || token === ')') depth += token === '(' ? 1 : -1;
    if (depth > 0 || /^(--|\/\*)/.test(token)) continue;
    if (start === undefined) {
      if (/^returning$/i.test(token)) start = from = index + token.length;
    } else if (/^([,;]|order|limit)$/i.test(token)) {
      items.push({ text: write.slice(from, index), isStar: last === '*' });
      [end, from] = [index, index + 1];
      if (token !== ',') break;
    }
    last = token;
  }
  if (items.length === 0) return undefined;
  const stars = items.filter(({ isStar }) => isStar).length;
  const width = (names.length - items.length) / stars + 1;
  const values: string[] = [];
  for (const { text, isStar } of items) {
    const columns = isStar ? names.slice(values.length, values.length + width) : [];
    values.push(...(isStar ? columns.map((name) => `"${name.replaceAll('"', '""')}"`) : [text]));
  }
  const safe = (value: string): string =>
    `(with "rx-sluice cell"(c) as (select ${value}\n) select ${textSafe('c')} from "rx-sluice cell")`;
  return `${write.slice(0, start)} ${values.map(safe).join()} ${write.slice(end)}`;
}

function textSafe(column: string): string {
  return `case typeof(${column}) when 'text' then hex(${column}) else ${column} end`;
}

const decoders = new Map<string, InstanceType<typeof TextDecoder>>();

/** A text that is cut from a longer one keeps all of that in memory. */
const MOST_SHARED_DIGITS = 8192;
const shared = Buffer.allocUnsafeSlow(MOST_SHARED_DIGITS / 2);

/**
 * Gives what turns each text cell of `rows`, in their order, back into its text, and throws for one
 * that is not in `encoding`. A call into Node costs more than a short text, so short ones go all at once.
 */
export function textDecoderFor(
  rows: readonly (readonly unknown[])[],
  encoding: string,
): (cell: string) => string {
  let digits = '';
  for (const cells of rows) {
    for (const cell of cells) {
      if (typeof cell === 'string' && digits.length <= MOST_SHARED_DIGITS) digits += cell;
    }
  }
  const fits = encoding === 'UTF-8' && digits.length <= MOST_SHARED_DIGITS;
  const bytes = fits && shared.subarray(0, shared.write(digits, 'hex'));
  let at = 0;
  if (bytes && isAscii(bytes)) {
    const text = bytes.toString('latin1');
    return (cell) => text.slice(at, (at += cell.length / 2));
  }
  if (bytes && isUtf8(bytes) && rows.every((cells) => cells.every(beginsWithCharacter))) {
    return (cell) => bytes.toString('utf8', at, (at += cell.length / 2));
  }
  const decoder =
    decoders.get(encoding) ?? new TextDecoder(encoding, { fatal: true, ignoreBOM: true });
  decoders.set(encoding, decoder);
  return (cell) => decoder.decode(Buffer.from(cell, 'hex'));
}

/** Two broken texts may join into a valid one, but then the second begins within a character. */
const beginsWithCharacter = (cell: unknown): boolean =>
  typeof cell !== 'string' || !/^[89AB]/.test(cell);
