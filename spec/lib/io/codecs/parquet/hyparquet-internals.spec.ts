import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import * as internals from '../../../../../lib/io/codecs/parquet/hyparquet-internals.js';

it("finds all that it takes from hyparquet's inner files", () => {
  const missing = Object.entries(internals).filter(([, value]) => value === undefined);
  expect(missing).toEqual([]);
});

it('is the only file that imports them', () => {
  const root = fileURLToPath(new URL('../../../../..', import.meta.url));
  const importers = ['lib', 'sources', 'sinks']
    .flatMap((dir) =>
      readdirSync(join(root, dir), { recursive: true }).map((file) => join(dir, file)),
    )
    .filter((file) => file.endsWith('.ts'))
    .filter((file) => /'hyparquet[\w-]*\//.test(readFileSync(join(root, file), 'utf8')));
  expect(importers).toEqual([join('lib/io/codecs/parquet/hyparquet-internals.ts')]);
});
