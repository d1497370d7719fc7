// The manual is in the package and the source is not, so a page names a source file with no link.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { filesIn, read, root } from './manual.js';

const PATH = /(?<=`)(lib|operators|sources|sinks|spec|\.scripts)\/[\w./-]*(?=`)/g;

test('each file or folder of the source that a page names exists', () => {
  const missing = filesIn('docs', /\.md$/, true).flatMap((page) =>
    (read(page).match(PATH) ?? [])
      .filter((path) => !existsSync(join(root, path)))
      .map((path) => `${page}: ${path}`),
  );
  expect(missing).toEqual([]);
});
