// Minifying leaves no name or path of RxJS, and puts all of it on a few lines.
import { join } from 'node:path';
import { build } from 'esbuild';
import { beforeAll, describe, expect, test } from 'vitest';
import { root } from '../docs/manual.js';
import { expectRefused, expectSafe, LOADS, paidOrders } from '../stock/outcomes.js';
import { useBrowser } from '../support/browser.js';

const open = useBrowser();

describe.each([
  ['esm5', []],
  ['esm', ['es2015']],
])("a minified bundle with RxJS's %s build", (folder, conditions) => {
  let script;

  beforeAll(async () => {
    const { outputFiles, warnings, metafile } = await build({
      entryPoints: [join(root, 'spec/stock/orders.js')],
      bundle: true,
      minify: true,
      platform: 'browser',
      conditions,
      globalName: 'orders',
      metafile: true,
      write: false,
    });
    expect(warnings).toEqual([]);
    const builds = Object.keys(metafile.inputs).flatMap(
      (path) => /\/rxjs\/dist\/(\w+)/.exec(path)?.[1] ?? [],
    );
    expect(new Set(builds)).toEqual(new Set([folder]));
    script = outputFiles[0].text;
  });

  async function inPage(shape, count) {
    const page = await open('about:blank');
    await page.addScriptTag({ content: script });
    // Playwright is slow to carry many objects.
    const call = `orders.play('${shape}', { count: ${count} }).then(JSON.stringify)`;
    return JSON.parse(await page.evaluate(call));
  }

  test.each(LOADS)('is bounded, and acknowledges nothing early, with $shape', async (load) => {
    expectSafe(await inPage(load.shape, load.count), load);
  });

  test('keeps the order of each group', async () => {
    const { saved } = await inPage('groupBy', 200);
    const byGroup = (a, b) => (a.id % 7) - (b.id % 7);
    expect(saved.toSorted(byGroup)).toEqual(paidOrders(200).toSorted(byGroup));
  });

  test('refuses toArray by name before any read', async () => {
    expectRefused(await inPage('toArray', 100), /toArray.*Move it after the last sink/);
  });
});
