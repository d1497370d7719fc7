// The little that reading needs to know of a statement's text.

export const quote = (name: string): string => `\`${name.replaceAll('`', '``')}\``;

export const TOKEN =
  /'(?:\\[^]|[^'\\])*'|"(?:\\[^]|[^"\\])*"|`[^`]*`|(?:--\s|#).*|\/\*[^]*?\*\/|[.@]?[\w$\x80-\uffff]+|\S/g;

/** The parts of `sql` that lie between its parameters. */
export function aroundParameters(sql: string): string[] {
  const marks = [...sql.matchAll(TOKEN)]
    .filter(([token]) => token === '?')
    .map(({ index }) => index);
  return [-1, ...marks].map((mark, at) => sql.slice(mark + 1, marks[at]));
}

export function endOfSelectList(sql: string): number | undefined {
  let depth = 0;
  for (const { 0: token, index } of sql.matchAll(TOKEN)) {
    if (token === '(' || token === ')') depth += token === '(' ? 1 : -1;
    else if (depth === 0 && /^from$/i.test(token)) return index;
  }
  return undefined;
}
