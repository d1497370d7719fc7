/**
 * Shows `take` the cells of each of `lines`, which end in a line feed, while the line is a row with
 * regular quotes and `take` accepts it. Gives the length of what was taken. The cells are those that
 * papaparse gives, but every row has the same array.
 */
export function takeRegularRows(
  lines: string,
  delimiter: string,
  quote: string | null,
  take: (cells: readonly string[]) => boolean,
): number {
  const cells: string[] = [];
  let taken = 0;
  let nextDelimiter = -1;
  let nextQuote = quote === null ? lines.length : -1;
  for (let at = 0; at < lines.length; taken = at) {
    const lineEnd = lines.indexOf('\n', at);
    let width = 0;
    for (let end = -1; end !== lineEnd; at = end + delimiter.length) {
      if (nextQuote < at) nextQuote = placeOf(quote as string, lines, at);
      if (at === nextQuote) {
        let cell = '';
        for (;;) {
          end = lines.indexOf(quote as string, at + 1) + 1;
          if (end === 0 || end > lineEnd) return taken;
          if (lines[end] !== quote) break;
          cell += lines.slice(at + 1, end);
          at = end;
        }
        if (end < lineEnd && !lines.startsWith(delimiter, end)) return taken;
        cells[width++] = cell + lines.slice(at + 1, end - 1);
      } else {
        if (nextDelimiter < at) nextDelimiter = placeOf(delimiter, lines, at);
        end = Math.min(nextDelimiter, lineEnd);
        cells[width++] = lines.slice(at, end);
      }
    }
    if (cells.length > width) cells.length = width;
    if (!take(cells)) break;
    at = lineEnd + 1;
  }
  return taken;
}

function placeOf(mark: string, text: string, from: number): number {
  const at = text.indexOf(mark, from);
  return at < 0 ? text.length : at;
}
