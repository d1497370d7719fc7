// To SQLite any text is greater than any number, and a CSV file holds only text. So where a number
// meets text, the text is read as a number first.
import { describe } from '../../../base/options.js';
import { failure, listOf, termOf, type Term } from './term.js';

type Build = (...operands: string[]) => string;

/** The checks repeat each operand a dozen times, so one that holds checks of its own gets a name. */
const isLong = ({ sql }: Term): boolean => sql.length > 200;

/** Beside a cast, SQLite converts text only if all of it is a number. */
function asNumber({ sql, kind }: Term, otherwise: string): string {
  if (kind === 'number') return `(${sql})`;
  const number = `cast(${sql} as numeric)`;
  return `case when (${sql}) = ${number} then ${number} ${otherwise} end`;
}

/** Converts the operands where the first is a number and another is text, or the other way round. */
function meeting(terms: readonly Term[], build: Build, convert: (term: Term) => string): string {
  const [first, ...others] = terms as [Term, ...Term[]];
  const meets = (a: Term, b: Term): boolean =>
    ['number', 'any'].includes(a.kind) && ['text', 'any'].includes(b.kind);
  const plain = build(...terms.map(({ sql }) => `(${sql})`));
  if (!others.some((other) => meets(first, other) || meets(other, first))) return plain;
  const converted = build(...terms.map(convert));
  if (terms.some(({ kind }) => kind === 'number')) return converted;
  const tests = terms
    .filter(({ kind }) => kind === 'any')
    .map(({ sql }) => `typeof(${sql}) in ('integer', 'real')`);
  return `case when ${tests.join(' or ')} then ${converted} else ${plain} end`;
}

/** For tests of equality. Text that is no number stays, and is equal to none. */
export const matching = (terms: readonly Term[], build: Build): string =>
  meeting(terms, build, (term) =>
    term.kind === 'word' ? `(${term.sql})` : asNumber(term, `else ${term.sql}`),
  );

/**
 * For tests of order. Blank text is NULL, and other text that is no number has no answer.
 * `ofNumerals` takes the place of `build` where all the operands are text that spells a number.
 */
export function ordering(
  terms: readonly Term[],
  build: Build,
  names: readonly string[],
  ofNumerals = build,
): string {
  const isOpen = terms.every(({ kind }) => kind === 'any');
  // A collation would not reach beyond the inner select.
  if (isOpen && terms.some(isLong) && !terms.some(({ sql }) => sql.includes(' collate '))) {
    const short = terms.map((term, at) => ({ ...term, sql: `operand${at}` }));
    const list = terms.map(({ sql }, at) => `${sql} as operand${at}`).join(', ');
    return `(select ${ordering(short, build, names, ofNumerals)} from (select ${list}))`;
  }
  const texts = terms.map((term): Term =>
    term.kind === 'word' ? { ...term, kind: 'text' } : term,
  );
  const named = [...new Set(terms.flatMap(({ fields }) => fields))].map((at) =>
    describe(names[at]),
  );
  const where = named.length > 0 ? ` Look at ${named.join(' and ')}.` : '';
  const fail = failure(`Text that is no number cannot be ordered against a number.${where}`);
  const mixed = meeting(texts, build, (term) =>
    asNumber(term, `when trim(${term.sql}) <> '' then ${fail}`),
  );
  // A literal or a cast to text asks for the order of text.
  if (!isOpen) return mixed;
  const numbers = terms.map(({ sql }) => `cast(${sql} as numeric)`);
  return `case when ${areNumerals(terms)} then ${ofNumerals(...numbers)} else ${mixed} end`;
}

/** All are text that spells a number. Digits of one length are in order already, and stay exact. */
function areNumerals(terms: readonly Term[]): string {
  const all = (test: (sql: string) => string): string =>
    terms.map(({ sql }) => test(sql)).join(' and ');
  const spell = all((sql) => `typeof(${sql}) = 'text' and (${sql}) = cast(${sql} as numeric)`);
  const first = (terms[0] as Term).sql;
  const alike = all((sql) => `length(${sql}) = length(${first}) and (${sql}) not glob '*[^0-9]*'`);
  return `${spell} and not (${alike})`;
}

/** Whether one conversion suits every pair of `subject` and one of `options`. */
export const areUniform = (subject: Term, options: readonly Term[]): boolean =>
  !subject.row &&
  (subject.kind === 'number' ||
    options.every(({ kind }) => kind === 'number') ||
    options.every(({ kind }) => kind === 'text' || kind === 'word'));

export function compared(
  left: Term,
  operator: string,
  right: Term,
  names: readonly string[],
): string {
  const isOrder = /^[<>]=?$/.test(operator);
  const convert = (terms: Term[], build: Build): string =>
    isOrder ? ordering(terms, build, names) : matching(terms, build);
  const { row: lefts } = left;
  const { row: rights } = right;
  if (!lefts || !rights) return convert([left, right], (a, b) => `${a} ${operator} ${b}`);
  const side = (at: 0 | 1): string =>
    listOf(
      lefts.map((one, index) =>
        termOf(
          convert([one, rights[index] as Term], (...pair) => pair[at] as string),
          'any',
        ),
      ),
    );
  return `(${side(0)}) ${operator} (${side(1)})`;
}

export function membership(subject: Term, options: readonly Term[]): string {
  if (areUniform(subject, options)) {
    return matching([subject, ...options], (one, ...all) => `${one} in (${all.join(', ')})`);
  }
  return options.map((option) => `(${compared(subject, '=', option, [])})`).join(' or ') || '0';
}
