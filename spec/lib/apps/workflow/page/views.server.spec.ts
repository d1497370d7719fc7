// What the built page shows of a real service, in real Chromium.
import { text } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import {
  button,
  hasFocus,
  pressByKeyboard,
  shows,
  soon,
  tabTo,
  useBrowser,
} from '../../../../support/browser.js';
import { monitored, slowRun } from '../../monitor/support.js';
import { link, region, rowsOf, site, vertex, words } from './support.js';

const open = useBrowser();

it('counts instances, and leads from a count to its instances and back', async () => {
  const { url, start, finish } = await site();
  await Promise.all([finish({ parts: 1 }), finish({ parts: 2 })]);
  const failed = await finish({ parts: 1, error: 'No signal' });
  await start({ parts: 1, hold: true });
  const page = await open('about:blank');
  const complaints = [];
  page.on('console', (message) => complaints.push(message.text()));
  await page.goto(url);

  await soon(() => words(region(page, 'survey').locator('dl'))).toBe(
    'Started 4 Running 1 Succeeded 2 Failed 1 Cancelled 0',
  );
  await link(page, '1 failed').click();
  await page.getByRole('row', { name: /0 3 29 2 \* Europe\/Oslo .*Feb.* \{"parts":7\}/ }).waitFor();
  expect(await rowsOf(page, 'Instances').allInnerTexts()).toEqual([
    expect.stringContaining('No signal'),
  ]);
  expect(await page.locator('.trigger').allTextContents()).toEqual([
    'From split to measure on part',
    'From measure to total on succeededjoin split',
    'From total to alarm on succeededwhen sum > `1000`',
  ]);
  await rowsOf(page, 'Instances').getByRole('link').click();
  await soon(() => page.title()).toBe(`survey ${failed} · Sluice`);

  await page.goBack();
  await soon(() => page.getByLabel('Status').inputValue()).toBe('failed');
  await page.getByLabel('Status').selectOption('succeeded');
  await soon(() => rowsOf(page, 'Instances').count()).toBe(2);
  await link(page, 'Workers').click();
  await page.getByRole('row', { name: /1 of 64.*in-process.*measure/ }).waitFor();
  await link(page, 'Audit').click();
  await page.getByRole('row', { name: /instance\.failed/ }).waitFor();
  expect(complaints).toEqual([]);
});

it('starts, follows, inspects and retries an instance by keyboard', async () => {
  const { url, service, release } = await site();
  const page = await open(`${url}#workflow=survey`);
  const input = page.getByLabel('Input, as JSON');
  await tabTo(input);
  for (const [typed, refusal] of [
    ['{\n"parts": 1,}', /The input is not JSON: .*line 2 column 12/],
    ['[12345678901234567890]', 'The number 12345678901234567890 is too large'],
    ['1e999', 'The number 1e999 is too large'],
    ['{"parts":1,"hold":true,"error":"No signal"}', '1 running'],
  ]) {
    await input.fill(typed);
    await pressByKeyboard(button(page, 'Start'));
    await shows(page, refusal);
  }
  await soon(() => words(vertex(page, 'measure'))).toBe('measure 0 of 1 1 running');
  expect(await words(vertex(page, 'total'))).toBe('total 0 of 1 1 waiting');
  expect(await words(vertex(page, 'alarm'))).toBe('alarm No jobs');

  release();
  await pressByKeyboard(link(page, 'Show the failed jobs'));
  await shows(page, 'Jobs: 1');
  await pressByKeyboard(rowsOf(page, 'Jobs').getByRole('link'));
  await soon(() => words(region(page, 'Stack'))).toMatch(/Error: No signal.* at .*measure/);
  expect(await words(region(page, 'Input'))).toContain('"part": 0');
  expect(await hasFocus(region(page, 'Job'))).toBe(true);

  await pressByKeyboard(button(page, 'Retry'));
  await soon(() => words(region(page, 'Result'))).toBe('Result Download 0');
  await soon(() => words(page.locator('.pill'))).toBe('succeeded');
  expect(await hasFocus(button(page, 'Retry'))).toBe(true);
  expect(await region(page, 'Stack').isVisible()).toBe(false);
  expect((await service.instances()).items).toHaveLength(1);
});

it('starts one instance for a double click, and cancels it only once that is confirmed', async () => {
  const { url, service } = await site();
  const page = await open(`${url}#workflow=survey`);
  await page.getByLabel('Input, as JSON').fill('{"parts":3,"hold":true}');
  await button(page, 'Start').evaluate((start) => [start.click(), start.click()]);
  await shows(page, '1 queued');
  await button(page, 'Cancel').click();
  expect((await service.instances()).items).toMatchObject([{ status: 'running' }]);

  page.on('dialog', (dialog) => dialog.accept());
  await button(page, 'Cancel').click();
  await soon(() => words(vertex(page, 'measure'))).toBe('measure 0 of 3 3 cancelled');
  expect(await button(page, 'Cancel').isDisabled()).toBe(true);
});

it("keeps users' text as text, cuts a large value and saves all of it, on a phone", async () => {
  const markup = '<img src=x onerror="document.title=1">';
  const { url, service, finish } = await site();
  const input = { parts: 1, error: markup, padding: '😀'.repeat(100_000) };
  const id = await finish(input);
  const [job] = (await service.jobs(id, { status: 'failed' })).items;
  const page = await open(`${url}#instance=${id}&job=${job.id}`, {
    viewport: { width: 360, height: 700 },
  });

  await soon(() => region(page, 'Error').locator('pre').innerText()).toBe(markup);
  expect(await page.locator('main img').count()).toBe(0);
  const shown = await words(region(page, 'Instance input'));
  expect(shown).toMatch(/Cut short: 200,0\d\d characters in all.*😀…$/);
  expect(shown.length).toBeLessThan(5100);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);

  const saving = page.waitForEvent('download');
  await button(region(page, 'Instance input'), 'Download').click();
  expect(JSON.parse(await text(await (await saving).createReadStream()))).toEqual(input);
});

it('says what is wrong with a link, and lists the vertices of a graph too large to draw', async () => {
  const { url, service } = await site();
  const names = Array.from({ length: 1000 }, (_, at) => `step${at}`);
  await service.register({
    name: 'long',
    vertices: Object.fromEntries(names.map((name) => [name, { actor: 'total' }])),
    triggers: names.slice(1).map((to, at) => ({ from: names[at], on: 'never', to })),
  });
  const page = await open(`${url}#instance=%3Cb%3Enone%E0`);
  await soon(() => page.getByRole('alert').allInnerTexts()).toEqual([
    expect.stringContaining('<b>none'),
  ]);
  await page.goto(`${url}#workflow=long`);
  await shows(page, 'It is too large to draw with its edges.');
  expect(await page.locator('.vertex').count()).toBe(1000);
});

it('gives the focus back to where a job was chosen', async () => {
  const { url, finish } = await site();
  const page = await open(`${url}#instance=${await finish({ parts: 1 })}`);
  const first = rowsOf(page, 'Jobs').getByRole('link').first();
  await first.press('Enter');
  await button(page, 'Close').press('Enter');
  await region(page, 'Job').waitFor({ state: 'hidden' });
  expect(await hasFocus(first)).toBe(true);
});

it('finds the workflows of a monitor that was restarted with them', async () => {
  const { service } = await site();
  const handle = { ...slowRun() };
  const monitor = await monitored(handle);
  const page = await open(monitor.url);
  await shows(page, 'Live');
  // The server cuts a stream whose figures it cannot take.
  handle.stats = undefined;
  await shows(page, 'The connection is lost');
  await monitor.close();
  await monitored([], { workflows: service, port: Number(new URL(monitor.url).port) });
  await link(page, 'Workflows').click();
  await link(page, 'survey').waitFor();
});

it('opens on its runs in a monitor, and moves between them and the workflows', async () => {
  const { service } = await site();
  const page = await open((await monitored(slowRun(), { workflows: service })).url);
  await button(page, 'Pause').waitFor();
  await link(page, 'Workflows').click();
  await link(page, 'survey').waitFor();
  expect(await button(page, 'Pause').isVisible()).toBe(false);
  await page.goBack();
  await button(page, 'Pause').waitFor();
  expect(await link(page, 'survey').count()).toBe(0);
});
