import { checkJoinedText, HAS_SLASH, IS_BLANK, partProblem } from '../shared/demands.js';
import type { Demand } from '../shared/expression.js';
import { called, searching } from './calls.js';
import { areUniform, compared, matching, membership, ordering } from './comparisons.js';
import { commonKind, failure, listOf, termOf, type Term } from './term.js';

/** SQLite's operators, from the loosest to the tightest. */
const LEVELS = [
  'or',
  'and',
  '',
  '= == <> != is in between like glob not isnull notnull',
  '< <= > >=',
  '& | << >>',
  '+ -',
  '* / %',
  '|| -> ->>',
  'collate',
].map((words) => words.split(' '));
const [NOT, EQUALITY, ORDER, UNARY] = [2, 3, 4, LEVELS.length];

/** Checks repeat their operands, so those within others multiply. */
const LONGEST_SQL = 2_000_000;

/** Puts the checks and conversions of `comparisons` and `calls` into words that SQLite has accepted. */
export const rewrite = (
  words: readonly string[],
  names: readonly string[],
  demand?: Demand,
): Term => new Parser(words, names, demand).expression();

class Parser {
  #at = 0;

  constructor(
    private readonly words: readonly string[],
    private readonly names: readonly string[],
    private readonly demand: Demand | undefined,
  ) {}

  expression(loosest = 0): Term {
    let left = this.#operand();
    for (;;) {
      if (left.sql.length > LONGEST_SQL) {
        throw new RangeError(
          'It nests too many comparisons. Work out a part in a field of its own.',
        );
      }
      const level = LEVELS.findIndex((words) => words.includes(this.#next));
      if (level < loosest) return left;
      const operator = this.#take().toLowerCase();
      left = level === EQUALITY ? this.#test(left, operator) : this.#infix(left, operator, level);
    }
  }

  get #next(): string {
    return this.words[this.#at]?.toLowerCase() ?? ')';
  }

  #take(): string {
    return this.words[this.#at++] ?? ')';
  }

  #skip(word: string): boolean {
    const isThere = this.#next === word;
    if (isThere) this.#at++;
    return isThere;
  }

  /** After a `(`, and up to its `)`. */
  #list(): Term[] {
    const terms: Term[] = [];
    this.#skip('distinct');
    while (!this.#skip(')')) {
      terms.push(this.expression());
      this.#skip(',');
    }
    return terms;
  }

  #operand(): Term {
    const word = this.#take();
    const lower = word.toLowerCase();
    if (lower === 'case') return this.#case();
    if (word === '(') {
      const terms = this.#list();
      const sql = `(${listOf(terms)})`;
      return terms.length === 1
        ? { ...(terms[0] as Term), sql }
        : { ...termOf(sql, 'any', terms), row: terms };
    }
    if (['not', '-', '+', '~'].includes(lower)) {
      const term = this.expression(lower === 'not' ? NOT : UNARY);
      return termOf(`${word} ${term.sql}`, word === '+' ? term.kind : 'number', [term]);
    }
    if (this.#skip('(')) return lower === 'cast' ? this.#cast() : this.#call(lower);
    if (word.startsWith('column')) {
      const fields = [Number(word.slice('column'.length)) - 1];
      return { sql: word, kind: 'any', fields, needs: fields };
    }
    if (!word.startsWith("'"))
      return termOf(word, /^([\d.]|true|false)/.test(lower) ? 'number' : 'word');
    const text = word.slice(1, -1).replaceAll("''", "'");
    return { ...termOf(word, /^\s*[+-]?\.?\d/.test(text) ? 'text' : 'word'), text };
  }

  #cast(): Term {
    const term = this.expression();
    let rest = '';
    for (let depth = 1; depth > 0;) {
      const word = this.#take();
      depth += Number(word === '(') - Number(word === ')');
      rest += ` ${word}`;
    }
    const isText = !/int/i.test(rest) && /char|clob|text|blob/i.test(rest);
    const cast = termOf(`cast(${term.sql}${rest}`, isText ? 'text' : 'number', [term]);
    return { ...cast, uncast: term.uncast ?? term.sql };
  }

  #call(name: string): Term {
    const terms = this.#list();
    if (name === 'replace') terms[2] = this.#part(terms[2] as Term);
    if (!['concat', 'concat_ws', 'printf', 'format'].includes(name))
      return called(name, terms, this.names);
    return {
      ...called(
        name,
        terms.map((term) => this.#part(term)),
        this.names,
      ),
      isJoined: true,
    };
  }

  #case(): Term {
    const subject = this.#next === 'when' ? undefined : this.expression();
    const [tests, results]: [Term[], Term[]] = [[], []];
    while (this.#skip('when')) {
      tests.push(this.expression());
      this.#take();
      results.push(this.expression());
    }
    if (this.#skip('else')) results.push(this.expression());
    this.#take();
    const build = (head: string, ...whens: string[]): string => {
      const arms = results.map(({ sql }, at) =>
        whens[at] ? `when ${whens[at]} then ${sql}` : `else ${sql}`,
      );
      return `case ${head} ${arms.join(' ')} end`;
    };
    const sql =
      subject && areUniform(subject, tests)
        ? matching([subject, ...tests], build)
        : build(
            '',
            ...tests.map((test) => (subject ? compared(subject, '=', test, []) : test.sql)),
          );
    const parts = [...(subject ? [subject] : []), ...tests, ...results];
    return { ...termOf(sql, commonKind(results), parts), needs: [] };
  }

  #infix(left: Term, operator: string, level: number): Term {
    if (operator === 'collate') return { ...left, sql: `${left.sql} collate ${this.#take()}` };
    const right = this.expression(level + 1);
    if (level === ORDER)
      return this.#condition(compared(left, operator, right, this.names), left, right);
    if (operator === '||') {
      const sql = `${this.#part(left).sql} || ${this.#part(right).sql}`;
      return { ...termOf(sql, 'text', [left, right]), isJoined: true };
    }
    const kind = operator.startsWith('->') ? 'any' : 'number';
    return termOf(`${left.sql} ${operator} ${right.sql}`, kind, [left, right]);
  }

  #condition(sql: string, ...parts: Term[]): Term {
    return termOf(`(${sql})`, 'number', parts);
  }

  #test(left: Term, word: string): Term {
    const operator = word === 'not' ? this.#take().toLowerCase() : word;
    const not = word === 'not' ? 'not ' : '';
    const operand = (): Term => this.expression(EQUALITY + 1);
    switch (operator) {
      case 'isnull':
      case 'notnull':
        return { ...this.#condition(`${left.sql} ${operator}`, left), needs: [] };
      case 'in': {
        this.#take();
        const options = this.#list();
        return this.#condition(`${not}(${membership(left, options)})`, left, ...options);
      }
      case 'between': {
        const terms = [left, this.expression(EQUALITY), this.#take() && operand()] as [
          Term,
          Term,
          Term,
        ];
        const sql = left.row
          ? `${compared(left, '>=', terms[1], this.names)} and ${compared(left, '<=', terms[2], this.names)}`
          : ordering(
              terms,
              (value, low, high) => `${value} between ${low} and ${high}`,
              this.names,
            );
        return this.#condition(`${not}(${sql})`, ...terms);
      }
      case 'like':
      case 'glob': {
        const pattern = operand();
        const escape = this.#skip('escape') ? [operand()] : [];
        const sql = [
          `${left.sql} ${not}${operator} ${pattern.sql}`,
          ...escape.map((term) => term.sql),
        ];
        return this.#condition(
          searching(left, pattern, sql.join(' escape ')),
          left,
          pattern,
          ...escape,
        );
      }
      case 'is': {
        const isNot = this.#skip('not') !== (this.#skip('distinct') && this.#skip('from'));
        const [is, right] = [isNot ? 'is not' : 'is', operand()];
        const isTruth = /^(true|false)$/i.test(right.sql);
        const sql = isTruth ? `${left.sql} ${is} ${right.sql}` : compared(left, is, right, []);
        return { ...this.#condition(sql, left, right), needs: [] };
      }
      default: {
        const right = operand();
        return this.#condition(compared(left, operator, right, []), left, right);
      }
    }
  }

  /** A value that is joined to others. */
  #part(term: Term): Term {
    const { sql, text, fields, isJoined, uncast = sql } = term;
    if (this.demand !== 'parts' || isJoined) return term;
    if (text !== undefined) checkJoinedText(text);
    if (fields.length === 0) return term;
    const fail = (fault: string): string =>
      failure(partProblem(this.names[fields[0] as number], fault));
    const blank = `when trim(ifnull(${uncast}, ''), char(9, 10, 13, 32, 160)) = '' then ${fail(IS_BLANK)}`;
    const hasOwnSlash = (sql.match(/'[^']*'/g) ?? []).some((literal) => literal.includes('/'));
    const slash = hasOwnSlash ? '' : `when instr(${sql}, '/') then ${fail(HAS_SLASH)}`;
    return { ...term, sql: `case ${blank} ${slash} else ${sql} end` };
  }
}
