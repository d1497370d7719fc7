import lexer from 'nunjucks/src/lexer.js';
import nunjucks, { type Node } from 'nunjucks/src/parser.js';
import { parseNumber } from '../python/numbers.js';
import { checkDepth } from '../shared/limits.js';
import { toFloat } from './values.js';

export type { Node };

const make = (typename: string, fields: Partial<Node>): Node => ({ typename, ...fields }) as Node;
const literal = (value: unknown): Node => make('Literal', { value });

/** From the loosest to the tightest. */
const OPERATORS = [['+', '-'], ['~'], ['*', '/', '//', '%'], ['**']];
const CONSTANTS = new Map(Object.entries({ True: true, False: false, None: null }));
const TAGS = /^(?:(?:end)?(?:if|for|set|filter|raw)|elif|else)$/;
const AFTER_TEST = ['and', 'or', 'if', 'else', 'in', 'not'];

/** The parser of nunjucks, with Jinja's precedence, slices, tests and literals. */
class JinjaParser extends nunjucks.Parser {
  #depth = 0;

  override parseStatement(): Node | null {
    const { value = '' } = this.peekToken() ?? {};
    if (!TAGS.test(value)) this.fail(`the tag '${value}' is none of if, for, set, filter and raw`);
    return super.parseStatement();
  }

  override parseExpression(): Node {
    checkDepth(++this.#depth);
    let node = this.parseOr();
    if (this.skipSymbol('if')) {
      const cond = this.parseOr();
      const otherwise = this.skipSymbol('else') ? this.parseExpression() : null;
      node = make('InlineIf', { body: node, cond, else_: otherwise });
    }
    this.#depth--;
    return node;
  }

  override parseIs(): Node {
    return this.parseCompare();
  }

  override parseConcat(level = 0): Node {
    const operators = OPERATORS[level];
    if (!operators) return this.#parseTest(this.parseUnary());
    let left = this.parseConcat(level + 1);
    for (;;) {
      const token = this.peekToken();
      if (!token || token.type === 'string' || !operators.includes(token.value)) return left;
      this.nextToken();
      left = make('Arithmetic', { type: token.value, left, right: this.parseConcat(level + 1) });
    }
  }

  #parseTest(subject: Node): Node {
    if (!this.skipSymbol('is')) return subject;
    const isNegated = this.skipSymbol('not');
    const name = literal(this.nextToken()?.value);
    const { type = '', value = '' } = this.peekToken() ?? {};
    const children = [subject];
    if (type === 'left-paren') children.push(...this.parseSignature().children);
    else if (type === 'symbol' ? !AFTER_TEST.includes(value) : /^(int|float|string)$/.test(type)) {
      children.push(this.parsePrimary());
    }
    const test = make('Test', { name, args: make('NodeList', { children }) });
    return isNegated ? make('Not', { target: test }) : test;
  }

  override parsePrimary(): Node {
    const { type, value = '' } = this.peekToken() ?? {};
    if (type === 'regex') this.fail('Jinja has no regular expressions');
    const isConstant = type === 'symbol' && CONSTANTS.has(value);
    if (!isConstant && type !== 'float' && type !== 'int') return super.parsePrimary();
    this.nextToken();
    if (isConstant) return literal(CONSTANTS.get(value));
    return literal(type === 'int' ? parseNumber(value) : toFloat(Number(value)));
  }

  override parsePostfix(start: Node | null): Node | null {
    let target = start;
    while (target) {
      if (this.peekToken()?.type === 'left-paren') {
        target = make('FunCall', { name: target, args: this.parseSignature() });
      } else if (this.skip('left-bracket')) target = this.#parseSubscript(target);
      else if (this.skipValue('operator', '.')) target = this.#parseMember(target);
      else break;
    }
    return target;
  }

  #parseMember(target: Node): Node {
    const { type, value = '' } = this.nextToken() ?? {};
    if (type === 'symbol') return make('LookupVal', { target, val: literal(value) });
    if (type !== 'int' && type !== 'float') this.fail('expected a name after the dot');
    // In `rows.0.1` and `rows.0.name`, the lexer takes the second dot for a decimal point.
    const [first, second] = value.split('.');
    const item = make('LookupVal', { target, val: literal(Number(first)) });
    if (second === '') return this.#parseMember(item);
    return second ? make('LookupVal', { target: item, val: literal(Number(second)) }) : item;
  }

  #parseSubscript(target: Node): Node {
    const children: Node[] = [];
    do {
      const isLeftOut = ['colon', 'right-bracket'].includes(this.peekToken()?.type ?? '');
      children.push(isLeftOut ? literal(null) : this.parseExpression());
    } while (children.length < 3 && this.skip('colon'));
    this.expect('right-bracket');
    if (children.length > 1) return make('Slice', { target, children });
    return make('LookupVal', { target, val: children[0] });
  }
}

/** As in Jinja, every line break becomes `\n`, and one at the very end is dropped. */
export function parse(template: string): Node {
  const source = template.replace(/\r\n?/g, '\n').replace(/\n$/, '');
  try {
    return new JinjaParser(lexer.lex(source)).parseAsRoot();
  } catch (cause) {
    if (cause instanceof RangeError) checkDepth(Infinity);
    // The parser does not look for the end of the text, and trips over it.
    if (cause instanceof TypeError) throw new SyntaxError('It ends too soon.', { cause });
    const { message, lineno } = cause as Error & { lineno?: number };
    const place = lineno ? `In its line ${lineno}: ` : '';
    throw new SyntaxError(`${place}${message.replace(/^parse\w+: /, '')}.`, { cause });
  }
}
