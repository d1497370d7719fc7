import { createRequire } from 'node:module';
import { dirname } from 'node:path';

// By the package's own name, which holds wherever the bundle puts this file.
const load = createRequire(import.meta.url);
const MANIFEST = 'rx-sluice/package.json';

export const packageDir = (): string => dirname(load.resolve(MANIFEST));
export const packageVersion = (): string => (load(MANIFEST) as { version: string }).version;
