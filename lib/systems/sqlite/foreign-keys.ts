// SQLite keeps a table's definition only as the text that made it.

const NAME = /"(?:""|[^"])*"|`(?:``|[^`])*`|'(?:''|[^'])*'|\[[^\]]*\]/.source;
const ANY_NAME = String.raw`${NAME}|[\w$\u0080-\uffff]+`;
const COLUMNS = String.raw`\((?:${NAME}|[^)"'\x60[])*\)`;
const ACTION = String.raw`on\s+\w+\s+(?:(?:set|no)\s+)?\w+|match\s+\w+`;
const TIMING = String.raw`(?:not\s+)?deferrable|initially\s+\w+`;

// Each matches names and strings too, so that nothing within them is taken for a keyword.
const COMMENT = new RegExp(String.raw`(${NAME})|--.*|/\*[^]*?\*/`, 'g');
const FOREIGN_KEY = new RegExp(
  String.raw`(?:foreign\s+key\s*${COLUMNS}\s*)?references\b\s*(${ANY_NAME})` +
    String.raw`(?:\s*${COLUMNS})?(?:\s*(?:${ACTION}|${TIMING}))*|${ANY_NAME}`,
  'gi',
);

function unquoted(name: string): string {
  const mark = name.charAt(0);
  if (mark === '[') return name.slice(1, -1);
  return '"\'`'.includes(mark) ? name.slice(1, -1).replaceAll(mark + mark, mark) : name;
}

/** An empty check takes the place of each key that is left out, since it may stand wherever that did. */
export const withoutKeysTo = (definition: string, isLeftOut: (table: string) => boolean): string =>
  definition
    .replace(COMMENT, (_, name?: string) => name ?? ' ')
    .replace(FOREIGN_KEY, (whole, table?: string) =>
      table !== undefined && isLeftOut(unquoted(table)) ? ' check (1) ' : whole,
    );
