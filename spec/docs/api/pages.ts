// Lays out the pages of docs/api/.
import { posix } from 'node:path';
import ts from 'typescript';
import { codeBlock, commentOf, memberOf, signatureOf, table } from './print.js';
import { textOf, typeParametersOf } from './print.js';
import { isOpaque, type Surface } from './surface.js';

const NOTICE = '<!-- Made from the types and their comments by `npm run reference`. -->';

const code = (text) => `\`${text}\``;
const paragraphs = (...parts) => parts.flat().filter(Boolean).join('\n\n');
const section = (title, parts) => parts.length > 0 && paragraphs(`## ${title}`, parts);

export const fileOf = ({ specifier }) => `${posix.basename(specifier)}.md`;

class Page {
  readonly #api: Surface;
  readonly #entry;

  constructor(api: Surface, entry) {
    this.#api = api;
    this.#entry = entry;
  }

  async text() {
    const { specifier, summary } = this.#entry;
    const [functions, classes, types] = ['function', 'class', 'type'].map((kind) =>
      this.#all(kind),
    );
    const isOwnOptions = (type) =>
      type.name.endsWith('Options') && this.#takersOf(type).length > 0 && !this.#isBase(type);
    const optionsOf = (symbol) =>
      types.filter((type) => isOwnOptions(type) && this.#takersOf(type)[0] === symbol);
    const withOptions = async (symbol) =>
      paragraphs(
        await this.#function(symbol),
        await Promise.all(optionsOf(symbol).map((type) => this.#type(type, '####'))),
      );
    const each = (symbols) => Promise.all(symbols.map((symbol) => this.#type(symbol, '###')));
    return `${paragraphs(
      NOTICE,
      `# ${specifier}`,
      summary,
      this.#links(functions),
      section('Functions', await Promise.all(functions.map(withOptions))),
      section('Constants', this.#constants()),
      section('Classes', await each(classes)),
      section('Types', await each(types.filter((type) => !isOwnOptions(type)))),
      section('Namespaces', this.#namespaces()),
      section('Shorthands', await this.#shorthands()),
    )}\n`;
  }

  #all(kind) {
    return this.#entry.exports
      .map(({ symbol }) => symbol)
      .filter((one) => this.#api.kindOf(one) === kind);
  }

  #namedBy(symbol) {
    return this.#api.declarationsOf(symbol).flatMap((one) => this.#api.namedBy(one));
  }

  #takersOf(type) {
    return this.#all('function').filter((symbol) => this.#namedBy(symbol).includes(type));
  }

  #isBase(type) {
    return this.#all('type')
      .flatMap((symbol) => this.#api.declarationsOf(symbol))
      .flatMap((one) => (one.members ? this.#api.shapeOf(one).bases : []))
      .some((base) => this.#api.namedBy(base)[0] === type);
  }

  #links(symbols) {
    const links = [...new Set(symbols)].map((symbol) => {
      const homes = this.#api.homesOf(symbol);
      if (homes.length === 0) return `[${code(symbol.name)}](#shorthands)`;
      const file = homes.includes(this.#entry) ? '' : fileOf(homes[0]);
      return `[${code(symbol.name)}](${file}#${this.#api.kindOf(symbol)}-${symbol.name.toLowerCase()})`;
    });
    return links.join(', ');
  }

  /** Names in code cannot be links, so they follow it. */
  #seeAlso(symbol, nodes) {
    const named = nodes.flatMap((node) => this.#api.namedBy(node));
    const links = this.#links(named.filter((one) => one !== symbol));
    return links && `See ${links}.`;
  }

  async #function(symbol) {
    const overloads = this.#api.declarationsOf(symbol);
    const signatures = overloads.map((one, at) => {
      const remark = at > 0 && commentOf(one) ? commentOf(one).replace(/^/gm, '// ') : '';
      return `${remark}\n${signatureOf(one, this.#api.checker)}`.trim();
    });
    return paragraphs(
      `### function ${symbol.name}`,
      commentOf(overloads[0]),
      await codeBlock(signatures.join('\n')),
      this.#seeAlso(symbol, overloads),
    );
  }

  async #type(symbol, level) {
    const [declaration] = this.#api.declarationsOf(symbol);
    const head = [`${level} ${this.#api.kindOf(symbol)} ${symbol.name}`, commentOf(declaration)];
    if (isOpaque(declaration)) return paragraphs(head, 'What it holds is not part of this API.');
    if (!this.#api.hasMembers(declaration)) {
      const alias = await codeBlock(textOf(declaration).replace(/^export /, ''));
      return paragraphs(head, alias, this.#seeAlso(symbol, [declaration]));
    }
    const { members, bases } = this.#api.shapeOf(declaration);
    const rows = members.map((member) => [
      ...memberOf(member, this.#api.checker).map(code),
      this.#api.commentOf(member),
    ]);
    return paragraphs(
      head,
      this.#lineage(symbol, declaration, bases),
      rows.length > 0 && table(['Name', 'Type', 'Meaning'], rows),
      this.#seeAlso(symbol, members),
    );
  }

  #lineage(symbol, declaration, bases) {
    const linked = bases.map((base) => {
      const [named] = this.#api.namedBy(base);
      return named ? this.#links([named]).replace(/`.*`/, code(textOf(base))) : code(textOf(base));
    });
    const name = code(`${symbol.name}${typeParametersOf(declaration)}`);
    if (linked.length > 0) return `${name} extends ${linked.join(' and ')}.`;
    return declaration.typeParameters && `${name} has:`;
  }

  #constants() {
    const { checker } = this.#api;
    const rows = this.#entry.exports
      .filter(({ symbol }) => this.#api.kindOf(symbol) === 'constant')
      .map(({ name, symbol, comment }) => {
        const type = checker.getTypeOfSymbol(symbol);
        const text = checker.typeToString(type, undefined, ts.TypeFormatFlags.NoTruncation);
        // The type of a description is long, and says less than the names in it.
        const names = `{ ${type
          .getProperties()
          .map((one) => one.name)
          .join(', ')} }`;
        return [code(name), code(text.startsWith('{') ? names : text), comment];
      });
    return rows.length > 0 ? [table(['Name', 'Type', 'Meaning'], rows)] : [];
  }

  #namespaces() {
    return this.#entry.exports
      .filter(({ symbol }) => this.#api.kindOf(symbol) === 'namespace')
      .map(({ name, comment }) => paragraphs(`### namespace ${name}`, comment));
  }

  async #shorthands() {
    const texts = this.#api.unexportedIn(this.#entry).map(({ declarations: [node] }) => {
      const text = textOf(node).replace(/^export /, '');
      return ts.isVariableDeclaration(node) ? `const ${text}` : text;
    });
    if (texts.length === 0) return [];
    return [
      'The signatures above use these. They are not exported.',
      await codeBlock(texts.join('\n')),
    ];
  }
}

function index({ entries }: Surface) {
  const rows = entries.map((entry) => [
    `[${code(entry.specifier)}](${fileOf(entry)})`,
    entry.summary,
  ]);
  return `${paragraphs(
    NOTICE,
    '# API reference',
    'These pages list all that the package exports. What is not on them may change in any release.',
    table(['Entry', 'What it has'], rows),
    'A name that ends in `?` is optional. Options also take all that the type they extend has.',
  )}\n`;
}

/** The text of each page, by the name of its file. */
export async function pagesOf(api: Surface): Promise<Record<string, string>> {
  await api.loadDescriptions();
  const pages = { 'README.md': index(api) };
  for (const entry of api.entries) pages[fileOf(entry)] = await new Page(api, entry).text();
  return pages;
}
