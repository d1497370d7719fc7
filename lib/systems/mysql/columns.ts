import { sql } from 'kysely';
import type { Ask, TableDialect, Target } from '../sql/dialect.js';
import { codeOf } from '../sql/errors.js';
import { quoted } from '../sql/target.js';
import type { MysqlColumn } from './column.js';
import { isSameIn, JSON_TEXT, typeOf } from './values.js';

type Field = Record<'Field' | 'Type' | 'Null' | 'Extra', string | Buffer> & { Default: unknown };

const fieldsOf = ({ names }: Target, ask: Ask): Promise<Field[]> =>
  ask(sql<Field>`show columns from ${names.id}`).catch((error: unknown) => {
    if (codeOf(error) === 'ER_NO_SUCH_TABLE') return [];
    throw error;
  });

/** `show create table` is the quickest, but a right on single columns does not allow it. */
export const stampOf: TableDialect['stampOf'] = async (trx, target) => {
  const ask: Ask = async (query) => (await query.execute(trx.withoutPlugins())).rows;
  const rows = await ask(sql`show create table ${target.names.id}`).catch((error: unknown) => {
    if (!/^ER_(NO_SUCH_TABLE|TABLEACCESS_DENIED_ERROR)$/.test(codeOf(error))) throw error;
    return fieldsOf(target, ask);
  });
  return JSON.stringify(rows).replace(/ AUTO_INCREMENT=\d+/, '');
};

export async function columnsOf(target: Target, ask: Ask): Promise<MysqlColumn[]> {
  const fields = await fieldsOf(target, ask);
  const [server] = await ask(sql<{ version: string }>`select version() as version`);
  const [, major, minor] = /^(\d+)\.(\d+).*MariaDB/.exec(server?.version ?? '') ?? [];
  const lastSecond = 2 ** (Number(major) * 100 + Number(minor) >= 1105 ? 32 : 31) - 1;
  const mayHaveJsonText = major && fields.some(({ Type }) => String(Type) === 'longtext');
  const checks = mayHaveJsonText ? await mariaDbChecks(target, ask) : [];
  return fields.map((field) => {
    const [name, type, extra] = [String(field.Field), String(field.Type), String(field.Extra)];
    const isJson =
      type === 'longtext' && checks.includes(`json_valid(${quoted(target, sql.id(name))})`);
    const isGenerated = /(VIRTUAL|STORED) GENERATED/.test(extra);
    const isCounted = extra.includes('auto_increment');
    const hasDefault = field.Default !== null || isGenerated || isCounted;
    return {
      ...(isJson ? JSON_TEXT : typeOf(type, lastSecond)),
      ...{ name, type, isGenerated, isCounted },
      isRequired: String(field.Null) === 'NO' && !hasDefault,
      isSame: isSameIn(type),
    };
  });
}

/** The checks that columns have of their own. MySQL's list of checks has another shape. */
async function mariaDbChecks({ names: { schema, name } }: Target, ask: Ask): Promise<string[]> {
  // Older releases have no `LEVEL`.
  const checks = await ask(sql<{ CHECK_CLAUSE: string; LEVEL?: string }>`
    select * from information_schema.check_constraints
    where constraint_schema = coalesce(${schema}, database()) and table_name = ${name}`);
  // Under ANSI_QUOTES the server quotes the name otherwise.
  return checks
    .filter(({ LEVEL }) => LEVEL !== 'Table')
    .map((check) => check.CHECK_CLAUSE.replace(/^json_valid\("(.*)"\)$/, 'json_valid(`$1`)'));
}
