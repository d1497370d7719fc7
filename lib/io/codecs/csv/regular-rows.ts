/**
 * The cells of `lines`, which each end in a line feed, if every line is a row with regular quotes.
 * It gives what papaparse gives, with less garbage and less warming up, and leaves the rest to it.
 */
export function regularRows(
  lines: string,
  delimiter: string,
  quote: string,
): string[][] | undefined {
  const quoteCode = quote.charCodeAt(0);
  const rows: string[][] = [];
  let width = 0;
  let nextDelimiter = -1;
  for (let at = 0; at < lines.length;) {
    const lineEnd = lines.indexOf('\n', at);
    // An array that grows has room for 17 cells.
    const cells = new Array<string>(width);
    width = 0;
    for (let end = -1; end !== lineEnd; at = end + delimiter.length) {
      if (lines.charCodeAt(at) === quoteCode) {
        let cell = '';
        for (;;) {
          end = lines.indexOf(quote, at + 1) + 1;
          if (end === 0 || end > lineEnd) return undefined;
          if (lines.charCodeAt(end) !== quoteCode) break;
          cell += lines.slice(at + 1, end);
          at = end;
        }
        if (end < lineEnd && !lines.startsWith(delimiter, end)) return undefined;
        cells[width++] = cell + lines.slice(at + 1, end - 1);
      } else {
        if (nextDelimiter < at) nextDelimiter = lines.indexOf(delimiter, at);
        if (nextDelimiter < 0) nextDelimiter = lines.length;
        end = Math.min(nextDelimiter, lineEnd);
        cells[width++] = lines.slice(at, end);
      }
    }
    if (cells.length > width) cells.length = width;
    rows.push(cells);
    at = lineEnd + 1;
  }
  return rows;
}
