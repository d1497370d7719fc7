// The Link header of RFC 8288.

/** A link's target, or one of its parameters. Quoted text may hold any mark. */
const PART = /<([^<>]*)>|;\s*([\w*-]+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|([^;,<]*))/g;

/** The first target of each relation, such as `next`, as it is written. */
export function linksIn(header: string | null): Map<string, string> {
  const links = new Map<string, string>();
  let target: string | undefined;
  for (const [, reference, name, quoted, bare = ''] of header?.matchAll(PART) ?? []) {
    target = reference ?? target;
    if (target === undefined || name?.toLowerCase() !== 'rel') continue;
    for (const relation of (quoted ?? bare).toLowerCase().split(/[\s,]+/))
      if (!links.has(relation)) links.set(relation, target);
  }
  return links;
}
