// A table of options in the manual follows a comment that names its description, and is made of that.
// An option that connectors share has one row in the whole manual, which the other tables link to.
import { dirname, join, relative } from 'node:path';
import { format } from 'prettier';
import { expect, test } from 'vitest';
import { defaultOf } from '../../.scripts/descriptions.js';
import { outageOption } from '../../lib/io/connector/options.js';
import { lookupOptions } from '../../lib/strategies/lookup/options.js';
import { table } from './api/print.js';
import { filesIn, read, root } from './manual.js';
import { anchorsIn } from './markdown.js';

const TABLE = /^(<!-- Options: ([\w, ]+) in (\S+) -->\n\n)(?:\|.*\n)*(?:\nShared options: .*\n)?/gm;
const SHARED_PAGE = 'docs/connectors/options.md';

const pages = filesIn('docs', /\.md$/, true).filter((page) => read(page).includes('<!-- Options:'));

async function described(names, file) {
  const module = await import(join(root, file));
  return Object.assign({}, ...names.split(', ').map((name) => module[name]));
}

/** The sections that state the shared options. The first that has an option is its home. */
const homes = [];
for (const section of read(SHARED_PAGE).split(/^(?=## )/m)) {
  for (const [, comment, names, file] of section.matchAll(TABLE)) {
    const [anchor] = anchorsIn(section);
    homes.push({ page: SHARED_PAGE, anchor, comment, options: await described(names, file) });
  }
}

// These homes are written by hand.
const { name: stageName, retry, timeoutMs } = lookupOptions;
homes.push(
  { page: 'docs/running.md', anchor: 'outages', options: { retry: outageOption } },
  { page: 'docs/handlers.md', anchor: 'options', options: { name: stageName, retry, timeoutMs } },
);

async function optionsFor(page, comment, description) {
  const options = Object.entries(description).filter(([, { means }]) => means);
  const homeOf = ([name, option]) => homes.find((home) => home.options[name] === option);
  const own = options.filter((entry) => !homeOf(entry) || homeOf(entry).comment === comment);
  const links = homes.flatMap((home) => {
    const shared = options.filter((entry) => !own.includes(entry) && homeOf(entry) === home);
    const names = shared.map(([name]) => `\`${name}\``).join(', ');
    return names ? `[${names}](${relative(dirname(page), home.page)}#${home.anchor})` : [];
  });
  const isLinked = links.length > 0 && page !== SHARED_PAGE;
  return (await tableOf(own)) + (isLinked ? `\nShared options: ${links.join('; ')}.\n` : '');
}

function tableOf(options) {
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
  for (const [stale, comment, names, file] of text.matchAll(TABLE)) {
    const fresh = await optionsFor(page, comment, await described(names, file));
    text = text.replace(stale, () => comment + fresh);
  }
  await expect(text, 'Stale: run `npm run reference`').toMatchFileSnapshot(join(root, page));
});
