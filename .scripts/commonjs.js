// Makes dist/cjs/, where `require` finds each entry. There is one copy of the code, in ES modules,
// which Node can require from 20.19. But TypeScript needs the declarations a second time: Kysely
// and others have one set of types for `import` and one for `require`, which do not mix, and
// a declaration file gets the set of its own kind.
import { ENTRIES, entryDeclarations, fill } from './built-files.js';

const OUT = 'dist/cjs';
/** For `ErrorOptions`, which a program that aims at ES2021, as NestJS's do, has not. */
const ERRORS = '/// <reference lib="es2022.error" />';

const files = new Map([[`${OUT}/package.json`, '{ "type": "commonjs" }\n']]);
for (const [path, text] of entryDeclarations()) files.set(path.replace('dist', OUT), text);
for (const name of ENTRIES) {
  files.set(`${OUT}/${name}.js`, `module.exports = require('../lib/entries/${name}.js');\n`);
  files.set(`${OUT}/${name}.d.ts`, `${ERRORS}\nexport * from './lib/entries/${name}.js';\n`);
}
fill(OUT, files);
