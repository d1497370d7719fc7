// An option that is described has no declaration to print, so its row comes from its description.
import ts from 'typescript';
import { commentFor, descriptionsIn } from '../../../.scripts/descriptions.js';

export const isDescribed = (node) =>
  ts.isPropertyAssignment(node) || ts.isShorthandPropertyAssignment(node);

/** Gives the comment of each described option, by the node that names it. */
export async function commentsOfOptions(program: ts.Program) {
  const checker = program.getTypeChecker();
  const comments = new Map<ts.Node, string>();
  for (const file of program.getSourceFiles()) {
    if (file.isDeclarationFile || !file.fileName.endsWith('options.ts')) continue;
    const exports = checker.getExportsOfModule(checker.getSymbolAtLocation(file));
    for (const [name, options] of descriptionsIn(await import(file.fileName))) {
      const type = checker.getTypeOfSymbol(exports.find((symbol) => symbol.name === name));
      for (const { name: option, declarations } of type.getProperties()) {
        if (options[option]?.means) comments.set(declarations[0], commentFor(options[option]));
      }
    }
  }
  return comments;
}

/** What the option's rule accepts, and whether it must be given. */
export function typeOfOption(node, checker: ts.TypeChecker) {
  const option = checker.getTypeAtLocation(node);
  const type = checker.getTypeOfSymbol(option.getProperty('type'));
  const flags =
    ts.TypeFormatFlags.NoTruncation |
    ts.TypeFormatFlags.UseSingleQuotesForStringLiteralType |
    ts.TypeFormatFlags.UseAliasDefinedOutsideCurrentScope;
  return {
    type,
    text: checker
      .typeToString(type, undefined, flags)
      .replace(/^\((.*)\) \| undefined$| \| undefined$/, '$1'),
    isRequired: !(option.getProperty('required').flags & ts.SymbolFlags.Optional),
  };
}

/** The named types within a type, not looking into them. */
export function symbolsIn(type: ts.Type, checker: ts.TypeChecker): ts.Symbol[] {
  const within = (parts) => parts.flatMap((part) => symbolsIn(part, checker));
  if (type.aliasSymbol) return [type.aliasSymbol, ...within(type.aliasTypeArguments ?? [])];
  const parts = [
    ...(type.origin?.types ?? type.types ?? []),
    ...(type.target ? checker.getTypeArguments(type) : []),
    ...type
      .getCallSignatures()
      .flatMap((call) => [...call.parameters.map(checker.getTypeOfSymbol), call.getReturnType()]),
  ];
  const isNamed = type.symbol?.flags & (ts.SymbolFlags.Interface | ts.SymbolFlags.Class);
  return [...(isNamed ? [type.symbol] : []), ...within(parts)];
}
