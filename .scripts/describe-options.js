// Puts the meaning and the default of each described option into its .d.ts file, so that an editor
// shows them. They are values, which tsc leaves out.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { commentFor, descriptionsIn } from './descriptions.js';

/** A member of a constant's type, with the comment that an earlier build gave it. */
const MEMBER = /^(?: {4}\/\*\*.*\n)? {4}((?:readonly )?(\w+):)/gm;

for (const name of readdirSync('dist', { recursive: true })) {
  // dist/cjs/ gets copies afterwards.
  if (!name.endsWith('options.d.ts') || name.startsWith('cjs')) continue;
  const file = join('dist', name);
  const before = readFileSync(file, 'utf8');
  if (!before.includes('readonly means: string')) continue;
  let text = before;
  const module = await import(pathToFileURL(file.replace(/\.d\.ts$/, '.js')));
  for (const [constant, options] of descriptionsIn(module)) {
    const declaration = new RegExp(`^export declare const ${constant}: \\{$[^]*?^\\};`, 'm');
    const commented = (member, start, option) =>
      options[option]?.means
        ? `    /** ${commentFor(options[option]).replaceAll('*/', '*\\/')} */\n    ${start}`
        : member;
    text = text.replace(declaration, (members) => members.replace(MEMBER, commented));
  }
  if (text !== before) writeFileSync(file, text);
}
