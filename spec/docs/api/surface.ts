// Reads the public API from the source of the package's entries.
import { join, posix } from 'node:path';
import ts from 'typescript';
import { read, root } from '../manual.js';
import { commentOf } from './print.js';
import { commentsOfOptions, isDescribed, symbolsIn, typeOfOption } from './described.js';

const manifest = JSON.parse(read('package.json'));

/** Each entry's specifier, such as `rx-sluice/sql`, and its file. */
export const ENTRIES = Object.keys(manifest.exports)
  .filter((path) => !path.endsWith('.json'))
  .map((path) => ({
    specifier: posix.join(manifest.name, path),
    file: join(root, 'lib/entries', path === '.' ? 'index.ts' : `${path}.ts`),
  }));

const isOurs = (node: ts.Node) => !node.getSourceFile().fileName.includes('/node_modules/');

/** Users get these from the package and pass them back, so what is inside them is no promise. */
const OPAQUE = ['Adaptive', 'ConnectionSettings', 'StateStore', 'WorkflowBroker'];
/** The classes that users make. They only catch the others. */
const CONSTRUCTED = ['Checkpoint', 'FileError', 'LeaseKeeper', 'PartialWriteError', 'Rejection'];

export const isOpaque = (declaration) => OPAQUE.includes(declaration.name?.getText());

const isPublic = (member) =>
  !(member.name && ts.isPrivateIdentifier(member.name)) &&
  !(ts.getCombinedModifierFlags(member) & ts.ModifierFlags.NonPublicAccessibilityModifier);

function ownMembersOf(declaration) {
  if (!ts.isClassDeclaration(declaration)) return [...declaration.members];
  const members = declaration.members.flatMap((member) => {
    if (!ts.isConstructorDeclaration(member)) return member;
    const fields = member.parameters.filter((one) =>
      ts.isParameterPropertyDeclaration(one, member),
    );
    return CONSTRUCTED.includes(declaration.name.text) ? [member, ...fields] : fields;
  });
  // An error's `name` is that of its class.
  return members.filter((member) => isPublic(member) && member.name?.getText() !== 'name');
}

export class Surface {
  readonly checker: ts.TypeChecker;
  readonly entries;
  readonly #program: ts.Program;
  #optionComments = new Map<ts.Node, string>();
  /** The entries that export each symbol. */
  readonly #homes = new Map<ts.Symbol, unknown[]>();
  readonly #typesOnly = new Set<ts.Symbol>();

  constructor(entries = ENTRIES) {
    const { options } = ts.convertCompilerOptionsFromJson(
      JSON.parse(read('tsconfig.json')).compilerOptions,
      root,
    );
    const files = entries.map(({ file }) => file);
    const program = ts.createProgram(files, options);
    this.#program = program;
    this.checker = program.getTypeChecker();
    this.entries = entries.map(({ specifier, file }) => {
      const source = program.getSourceFile(file);
      const exports = this.checker
        .getExportsOfModule(this.checker.getSymbolAtLocation(source))
        .map((alias) => this.#exportOf(alias))
        .sort((a, b) => a.name.localeCompare(b.name, 'en'));
      const summary = /^(\/\/.*\n)*/
        .exec(source.text)[0]
        .replace(/\s*\/\/ /g, ' ')
        .trim();
      return { specifier, summary, exports };
    });
    for (const entry of this.entries) {
      for (const { symbol } of entry.exports) {
        this.#homes.set(symbol, [...this.homesOf(symbol), entry]);
      }
    }
  }

  async loadDescriptions() {
    this.#optionComments = await commentsOfOptions(this.#program);
  }

  /** A member that narrows the type of a described option has that option's comment. */
  commentOf(member) {
    const bases = member.parent.heritageClauses?.flatMap(({ types }) => types) ?? [];
    const inherited = bases.flatMap(
      (base) =>
        this.checker.getTypeAtLocation(base).getProperty(member.name?.getText() ?? '')
          ?.declarations ?? [],
    );
    return (
      commentOf(member) ||
      ([member, ...inherited].map((one) => this.#optionComments.get(one)).find(Boolean) ?? '')
    );
  }

  /** An interface, a class, or a name for the options of a description. */
  hasMembers(declaration) {
    return Boolean(declaration.members) || declaration.type?.typeName?.getText() === 'OptionsOf';
  }

  #resolve(symbol) {
    return symbol.flags & ts.SymbolFlags.Alias ? this.checker.getAliasedSymbol(symbol) : symbol;
  }

  #exportOf(alias) {
    const [declaration] = alias.declarations;
    const symbol = this.#resolve(alias);
    if (ts.isTypeOnlyExportDeclaration(declaration)) this.#typesOnly.add(symbol);
    // Another package's namespace has its comment in the entry.
    const [first = declaration.parent] = this.declarationsOf(symbol);
    const comment = commentOf(ts.isVariableDeclaration(first) ? first.parent.parent : first);
    return { name: alias.name, symbol, comment };
  }

  kindOf(symbol) {
    if (this.#typesOnly.has(symbol)) return 'type';
    if (symbol.flags & ts.SymbolFlags.Function) return 'function';
    if (symbol.flags & ts.SymbolFlags.Variable) return 'constant';
    if (symbol.flags & ts.SymbolFlags.Class) return 'class';
    if (symbol.flags & ts.SymbolFlags.Module) return 'namespace';
    if (symbol.flags & ts.SymbolFlags.Type) return 'type';
    throw new Error(`The reference has no place for an export such as ${symbol.name}.`);
  }

  homesOf(symbol) {
    return this.#homes.get(symbol) ?? [];
  }

  /** The symbol of this package that a name in a signature stands for, if any. */
  symbolAt(name: ts.Node) {
    const found = this.checker.getSymbolAtLocation(name);
    const symbol = found && this.#resolve(found);
    if (!symbol?.declarations?.some(isOurs)) return undefined;
    return symbol.flags & ts.SymbolFlags.TypeParameter ? undefined : symbol;
  }

  /** What callers see: a function's overloads, without the implementation that follows them. */
  declarationsOf(symbol) {
    const all = symbol.declarations.filter(isOurs);
    return all.filter((one) => all.length === 1 || !one.body).map((one) => this.#unaliased(one));
  }

  /** An alias that only gives an internal interface its public name stands for that interface. */
  #unaliased(declaration) {
    const name = ts.isTypeAliasDeclaration(declaration) && declaration.type.typeName;
    const target = name && this.symbolAt(name);
    const isInternal = target?.flags & ts.SymbolFlags.Interface && !this.homesOf(target).length;
    return isInternal ? target.declarations[0] : declaration;
  }

  /**
   * The members of a class or an interface, and the bases that a reader can look up. A base that no
   * entry exports is only a way to share code, so its members count as the declaration's own.
   */
  shapeOf(declaration) {
    if (ts.isTypeAliasDeclaration(declaration)) return this.#propertiesOf(declaration);
    const members = ownMembersOf(declaration);
    const bases = [];
    const extended = declaration.heritageClauses?.find(
      ({ token }) => token === ts.SyntaxKind.ExtendsKeyword,
    );
    for (const base of extended?.types ?? []) {
      if (
        !/\bOptionsOf</.test(base.getText()) &&
        !this.namedBy(base).some((symbol) => this.homesOf(symbol).length === 0)
      ) {
        bases.push(base);
        continue;
      }
      const inherited = this.#inheritedFrom(base);
      const isOwn = (one) => members.some(({ name }) => name?.getText() === one.name?.getText());
      members.push(...inherited.members.filter((one) => !isOwn(one)));
      bases.push(...inherited.bases);
    }
    return { members, bases };
  }

  #inheritedFrom(base) {
    const declaration = this.symbolAt(base.expression)?.declarations[0];
    if (declaration?.members) return this.shapeOf(declaration);
    // Such as `Omit<Unexported, 'key'>`.
    return this.#propertiesOf(base);
  }

  #propertiesOf(node) {
    const properties = this.checker.getTypeAtLocation(node).getProperties();
    return { members: properties.map(({ declarations }) => declarations[0]), bases: [] };
  }

  /** Every node of a declaration that its `.d.ts` shows. */
  *nodesOf(node) {
    yield node;
    if (node.parent && ts.isSourceFile(node.parent) && isOpaque(node)) return;
    const children = [];
    if (isDescribed(node)) return;
    if (node.parent && ts.isSourceFile(node.parent) && this.hasMembers(node)) {
      const { members, bases } = this.shapeOf(node);
      children.push(...(node.typeParameters ?? []), ...bases, ...members);
    } else {
      ts.forEachChild(node, (child) => {
        if (child !== node.body && child !== node.initializer) children.push(child);
      });
    }
    for (const child of children) yield* this.nodesOf(child);
  }

  /** The types and values of this package that a declaration names. */
  namedBy(node) {
    const names = [...this.nodesOf(node)].flatMap((one) => {
      if (ts.isExpressionWithTypeArguments(one)) return one.expression;
      return one.typeName ?? one.exprName ?? (ts.isImportTypeNode(one) ? one.qualifier : []);
    });
    const inOptions = [...this.nodesOf(node)]
      .filter(isDescribed)
      .flatMap((one) => symbolsIn(typeOfOption(one, this.checker).type, this.checker))
      .filter(({ declarations }) => declarations.some(isOurs));
    return [...new Set([...names.flatMap((name) => this.symbolAt(name) ?? []), ...inOptions])];
  }

  /** What an entry's signatures name and no entry exports, at any depth. */
  unexportedIn(entry) {
    const found = new Set<ts.Symbol>();
    const visit = (symbol) => {
      for (const named of this.declarationsOf(symbol).flatMap((one) => this.namedBy(one))) {
        if (found.has(named) || this.homesOf(named).length > 0) continue;
        found.add(named);
        visit(named);
      }
    };
    for (const { symbol } of entry.exports) visit(symbol);
    return [...found];
  }

  /** The places in a symbol's declarations whose type is `any`, written or inferred. */
  anyIn(symbol) {
    const hasType = (node) =>
      ts.isTypeReferenceNode(node) ||
      ts.isIndexedAccessTypeNode(node) ||
      ts.isParameter(node) ||
      ts.isPropertyDeclaration(node) ||
      ts.isPropertySignature(node);
    const isAny = (node) =>
      node.kind === ts.SyntaxKind.AnyKeyword ||
      (hasType(node) && this.checker.getTypeAtLocation(node).flags & ts.TypeFlags.Any);
    return this.declarationsOf(symbol)
      .flatMap((declaration) => [...this.nodesOf(declaration)])
      .filter(isAny)
      .map((node) => `${symbol.name}: ${node.getText()}`);
  }
}
