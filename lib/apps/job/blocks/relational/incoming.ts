import { sql } from 'kysely';
import type { JobRecord } from '../../../../config/records/record.js';
import { ownField } from '../../../../config/records/values.js';
import type { Sql } from '../../../../systems/sql/dialect.js';

const NAME = /[\p{L}\p{N}_$]+|"(?:""|[^"])*"|`(?:``|[^`])*`/gu;
const reference = `(?<!\\.)incoming((?:\\.(?:${NAME.source}))+)`;
// Texts, comments and other names are matched too, so that nothing is found inside them.
const TOKEN = new RegExp(`${reference}|'(?:''|[^'])*'|--.*|/\\*[^]*?\\*/|${NAME.source}`, 'giu');

/** Stands among a compiled query's parameters for a field of the record. */
export class Incoming {
  constructor(readonly keys: readonly string[]) {}

  valueIn(record: JobRecord): unknown {
    return this.keys.reduce<unknown>(ownField, record);
  }
}

/** The job's SQL, with a parameter in the place of each `incoming.FIELD`. */
export function withIncoming(text: string): Sql {
  const parts: Sql[] = [];
  let from = 0;
  for (const { 0: whole, 1: path, index } of text.matchAll(TOKEN)) {
    if (path === undefined) continue;
    const keys = Array.from(path.matchAll(NAME), ([name]) => unquote(name));
    parts.push(sql.raw(text.slice(from, index)), sql.val(new Incoming(keys)));
    from = index + whole.length;
  }
  // The line break ends a last comment.
  return sql.join([...parts, sql.raw(`${text.slice(from).replace(/;\s*$/, '')}\n`)], sql``);
}

function unquote(name: string): string {
  const mark = name.charAt(0);
  return '"`'.includes(mark) ? name.slice(1, -1).replaceAll(mark + mark, mark) : name;
}
