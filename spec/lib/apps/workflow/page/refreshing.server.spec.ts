// How the built page keeps up with a real service, in real Chromium.
import { expect, it, vi } from 'vitest';
import { button, hasFocus, shows, soon, useBrowser } from '../../../../support/browser.js';
import { link, region, rowsOf, site, vertex, words } from './support.js';

const open = useBrowser();

const setHidden = (page, isHidden) =>
  page.evaluate((value) => {
    Object.defineProperty(document, 'hidden', { value, configurable: true });
    document.dispatchEvent(new Event('visibilitychange'));
  }, isHidden);

function requestsOf(page) {
  const paths = [];
  page.on('request', (request) => paths.push(new URL(request.url()).pathname));
  return (pattern) => paths.filter((path) => pattern.test(path)).length;
}

it('shows a fan-out of 100,000 with a few hundred elements and small answers', async () => {
  const { url, service, start } = await site();
  const id = await start({ parts: 100_000, hold: true });
  const isStored = async () => (await service.status(id)).vertices.measure.queued > 0;
  await vi.waitUntil(isStored, { timeout: 100_000, interval: 100 });
  const page = await open(`${url}#instance=${id}`);
  const sizes = [];
  page.on('response', (response) => {
    if (response.url().includes('/api/'))
      sizes.push(
        response.body().then(
          ({ length }) => length,
          () => 0,
        ),
      );
  });
  await soon(() => words(vertex(page, 'measure'))).toBe(
    'measure 0 of 100,000 2 running 99,998 queued',
  );
  await vertex(page, 'measure').click();
  await shows(page, 'Jobs: 100,000');
  await page.getByLabel('Status').selectOption('queued');
  await shows(page, 'Jobs: 99,998');

  const jobs = region(page, 'Jobs');
  const first = rowsOf(page, 'Jobs').getByRole('link').first();
  for (const turn of ['Next', 'Next', 'Previous']) {
    const before = await first.innerText();
    await button(jobs, turn).click();
    await soon(() => first.innerText()).not.toBe(before);
  }
  await first.click();
  await soon(() => words(region(page, 'Input'))).toContain('"part": 17,');
  expect(await rowsOf(page, 'Jobs').count()).toBe(15);
  expect(await page.locator('#workflows *').count()).toBeLessThan(500);
  expect(Math.max(...(await Promise.all(sizes)))).toBeLessThan(10_000);

  await page.reload();
  await soon(() => words(region(page, 'Input'))).toContain('"part": 17,');
  await button(jobs, 'First').click();
  await soon(() => button(jobs, 'First').isDisabled()).toBe(true);
});

it('keeps typed text, focus and selection while rows come and change', async () => {
  const { url, start, finish, release } = await site();
  const id = await start({ parts: 1, hold: true });
  const page = await open(`${url}#workflow=survey`);
  await page.getByLabel('Input, as JSON').fill('{"half');
  const row = rowsOf(page, 'Instances').filter({ hasText: id.slice(0, 8) });
  await row.getByRole('link').focus();
  await row.locator('code').evaluate((code) => getSelection().selectAllChildren(code));

  release();
  await finish({ parts: 0 });
  await soon(() => rowsOf(page, 'Instances').filter({ hasText: 'succeeded' }).count()).toBe(2);
  expect(await hasFocus(row.getByRole('link'))).toBe(true);
  expect(await page.evaluate('String(getSelection())')).toBe(id.slice(0, 8));
  expect(await page.getByLabel('Input, as JSON').inputValue()).toBe('{"half');
});

it('asks one round at a time, for an unchanged job once, and for nothing while hidden', async () => {
  const { url, service, finish } = await site();
  const id = await finish({ parts: 1, error: 'No signal' });
  const [job] = (await service.jobs(id, { status: 'failed' })).items;
  const page = await open('about:blank');
  await page.clock.install();
  const asked = requestsOf(page);
  await page.goto(`${url}#instance=${id}&job=${job.id}`);
  await region(page, 'Stack').waitFor();

  const held = [];
  await page.route(`**/api/instances/${id}`, (route) => held.push(route));
  await soon(() => held.length).toBe(1);
  await vertex(page, 'split').click();
  await page.goBack();
  await page.clock.runFor(3000);
  expect(held).toHaveLength(1);
  await held[0].continue();
  await soon(() => held.length).toBe(2);
  expect(asked(/api\/jobs\/[^/]+$/)).toBe(1);

  const streamEnded = page.waitForEvent('requestfailed', (request) =>
    request.url().endsWith('/events'),
  );
  const roundEnded = page.waitForResponse(/\/audit\?jobId=/);
  await setHidden(page, true);
  await held[1].continue();
  await Promise.all([streamEnded, roundEnded]);
  const before = asked(/./);
  await page.clock.runFor(30_000);
  expect(asked(/./)).toBe(before);
  await setHidden(page, false);
  await soon(() => held.length).toBe(3);
});

it('asks for the token, says when the server is gone, and carries on with the next', async () => {
  const tokens = { ada: 'sesame' };
  const { url, close, serve, finish } = await site({ tokens });
  const page = await open(`${url}#workflow=survey`);
  await shows(page, 'This monitor needs its token.');
  await page.keyboard.type('sesame\n');
  await page.getByLabel('Input, as JSON').fill('{"parts":1}');

  await close();
  await shows(page, 'The connection is lost');
  await button(page, 'Start').click();
  await shows(page.locator('form.start'), /failed/);
  await finish({ parts: 0 });
  await serve({ tokens, port: Number(new URL(url).port) });
  await link(page, '1 succeeded').waitFor();
  await button(page, 'Start').click();
  await page.locator('.pill').waitFor();
  await page.getByRole('row', { name: /instance\.started.*ada/ }).waitFor();
});
