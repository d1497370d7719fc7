// A table of options in the manual follows a comment that names its description, and is made of that.
import { join } from 'node:path';
import { format } from 'prettier';
import { expect, test } from 'vitest';
import { defaultOf } from '../../.scripts/descriptions.js';
import { table } from './api/print.js';
import { filesIn, read, root } from './manual.js';

const TABLE = /^(<!-- Options: (\w+) in (\S+) -->\n\n)(?:\|.*\n)*/gm;

const pages = filesIn('docs', /\.md$/, true).filter((page) => read(page).includes('<!-- Options:'));

function tableOf(description) {
  const options = Object.entries(description).filter(([, { means }]) => means);
  const rows = options.map(([name, option]) => [
    `\`${name}\``,
    option.required ? 'required' : (defaultOf(option) ?? ''),
    option.means + rangeOf(option),
  ]);
  return format(table(['Option', 'Default', 'Meaning'], rows), { parser: 'markdown' });
}

/** Only a limit that is the option's own, and not that of every count or delay. */
function rangeOf({ shape }) {
  const isOwn = shape?.type === 'integer' && shape.maximum < 10_000_000;
  return isOwn ? ` Up to ${shape.maximum.toLocaleString('en')}.` : '';
}

test('the connectors have such tables', () => {
  expect(pages).toContain('docs/connectors/nats.md');
});

test.each(pages)('the tables of %s are what the descriptions give', async (page) => {
  let text = read(page);
  for (const [stale, comment, name, file] of text.matchAll(TABLE)) {
    const fresh = await tableOf((await import(join(root, file)))[name]);
    text = text.replace(stale, () => comment + fresh);
  }
  await expect(text, 'Stale: run `npm run reference`').toMatchFileSnapshot(join(root, page));
});
