// Declarations and their comments, as the reference shows them.
import { format } from 'prettier';
import ts from 'typescript';
import { isDescribed, typeOfOption } from './described.js';

const printer = ts.createPrinter({ removeComments: true });

/** On one line, and without the `readonly` that nearly every member has. */
export const textOf = (node: ts.Node) =>
  printer
    .printNode(ts.EmitHint.Unspecified, node, node.getSourceFile())
    .replace(/\s+/g, ' ')
    .replace(/readonly (?=\w+\??:)/g, '')
    .replaceAll('; }', ' }');

export const commentOf = (node): string =>
  node.jsDoc
    ?.at(-1)
    .getText()
    .slice('/**'.length, -'*/'.length)
    .replace(/^ *\* ?/gm, '')
    .trim() ?? '';

export const typeParametersOf = ({ typeParameters }) =>
  typeParameters ? `<${typeParameters.map(textOf).join(', ')}>` : '';

/** For a declaration that leaves its type to be inferred, too. */
const typeOf = (node, checker) =>
  node.type ? textOf(node.type) : checker.typeToString(checker.getTypeAtLocation(node));

function parametersOf({ parameters }, checker) {
  const texts = parameters.map((one) => {
    const name = ts.isIdentifier(one.name) ? one.name.text : 'options';
    const mark = one.questionToken || one.initializer ? '?' : '';
    return `${one.dotDotDotToken ? '...' : ''}${name}${mark}: ${typeOf(one, checker)}`;
  });
  return `(${texts.join(', ')})`;
}

export const signatureOf = (node, checker) =>
  `function ${node.name.text}${typeParametersOf(node)}${parametersOf(node, checker)}: ${textOf(node.type)};`;

/** A member's name and type. */
export function memberOf(node, checker): [string, string] {
  if (isDescribed(node)) {
    const { text, isRequired } = typeOfOption(node, checker);
    return [`${node.name.getText()}${isRequired ? '' : '?'}`, text];
  }
  if (ts.isConstructorDeclaration(node)) return ['new', parametersOf(node, checker)];
  const name = `${node.name?.getText() ?? '()'}${node.questionToken ? '?' : ''}`;
  if (!ts.isFunctionLike(node) || ts.isGetAccessor(node)) return [name, typeOf(node, checker)];
  return [name, `${typeParametersOf(node)}${parametersOf(node, checker)} => ${textOf(node.type)}`];
}

export async function codeBlock(code: string) {
  const formatted = await format(code, {
    parser: 'typescript',
    singleQuote: true,
    printWidth: 100,
  });
  return `\`\`\`ts\n${formatted}\`\`\``;
}

export function table(heads: string[], rows: string[][]) {
  const cell = (text) => text.replace(/\s+/g, ' ').replaceAll('|', '\\|');
  const lines = [heads, heads.map(() => '---'), ...rows];
  return lines.map((cells) => `| ${cells.map(cell).join(' | ')} |`).join('\n');
}
