// The parts of nunjucks that are used here. It publishes no types.

declare module 'nunjucks/src/lexer.js' {
  const lexer: { lex(source: string): unknown };
  export default lexer;
}

declare module 'nunjucks/src/parser.js' {
  export interface Token {
    readonly type: string;
    readonly value: string;
  }

  /** Which of these a node has depends on its `typename`. */
  export interface Node {
    readonly typename: string;
    readonly value: unknown;
    readonly type: string;
    readonly children: Node[];
    readonly targets: Node[];
    readonly ops: Node[];
    readonly name: Node;
    readonly args: Node;
    readonly key: Node;
    readonly target: Node;
    readonly val: Node;
    readonly left: Node;
    readonly right: Node;
    readonly expr: Node;
    readonly cond: Node;
    readonly arr: Node;
    readonly body: Node;
    readonly else_?: Node | null;
  }

  export class Parser {
    constructor(tokens: unknown);
    parseAsRoot(): Node;
    parseStatement(): Node | null;
    parseExpression(): Node;
    parseOr(): Node;
    parseIs(): Node;
    parseCompare(): Node;
    parseConcat(): Node;
    parseUnary(): Node;
    parsePrimary(): Node;
    parsePostfix(node: Node | null): Node | null;
    parseSignature(): Node;
    nextToken(): Token | null;
    peekToken(): Token | null;
    expect(type: string): Token;
    skip(type: string): boolean;
    skipSymbol(name: string): boolean;
    skipValue(type: string, value: string): boolean;
    fail(message: string): never;
  }

  const parser: { Parser: typeof Parser };
  export default parser;
}
