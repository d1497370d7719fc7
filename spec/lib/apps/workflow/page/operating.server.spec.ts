// What an operator needs of the built page when something is wrong, in real Chromium.
import { sink } from 'rx-sluice';
import { expect, it, onTestFinished } from 'vitest';
import { button, shows, soon, useBrowser } from '../../../../support/browser.js';
import { startDatabase } from '../../../../support/databases.js';
import { silentLog } from '../../../../../lib/base/log.js';
import { begin, reportOn, scriptedBroker, single } from '../engine/support.js';
import { link, region, rowsOf, site, vertex, words } from './support.js';

const open = useBrowser();

const badge = (page) => soon(() => page.locator('#connection').innerText());

it('finds an instance by 8 characters, and shows the new error, log and author of a retry', async () => {
  const { url, service, finish } = await site();
  const id = await finish({ parts: 1, always: true });
  const [job] = (await service.jobs(id, { status: 'failed' })).items;
  const page = await open(url);
  await page.getByLabel('Find by id').fill(id.slice(0, 8));
  await page.keyboard.press('Enter');
  await shows(page, id);

  // The list leaves the job out, and the counts are the same after the retry.
  await page.goto(`${url}#instance=${id.slice(0, 8)}&vertex=split&job=${job.id}`);
  await soon(() => words(region(page, 'Error'))).toContain('Attempt 1 failed');
  await button(page, 'Retry').click();
  await soon(() => words(region(page, 'Error'))).toContain('Attempt 2 failed');
  await soon(() => words(region(page, 'Log'))).toMatch(
    /Attempt 1 .* Attempt 2 .* info Measuring <b>0<\/b>$/,
  );

  await page.goto(`${url}#instance=${id}&job=none&vertex=nowhere`);
  await shows(page, "This instance has no job 'none'.");
  await shows(page, "There is no vertex 'nowhere'");
  await link(page, 'Show all jobs').click();
  await page.getByRole('row', { name: /instance\.retried.*anonymous/ }).waitFor();
  await page.getByLabel('With jobs').click();
  await page
    .getByRole('row', { name: /job\.failed/ })
    .first()
    .waitFor();
});

it("hides the buttons from a read-only token, and those of the engine's runs from all", async () => {
  const { url, finish } = await site({ token: 'sesame', readOnlyToken: 'look' });
  const id = await finish({ parts: 1, always: true });
  const changes = /^(Start|Retry|Cancel|Pause|Drain|Tune|Set .*)$/;
  for (const [token, offered] of [
    ['look', [[], [], []]],
    ['sesame', [['Start'], ['Retry', 'Cancel'], []]],
  ]) {
    const page = await open(url);
    await shows(page, 'This monitor needs its token.');
    await page.keyboard.type(`${token}\n`);
    const seen = [];
    for (const [place, sign] of [
      ['workflow=survey', 'Schedules'],
      [`instance=${id}`, 'Instance input'],
      ['view=runs', 'Recent errors'],
    ]) {
      await page.goto(`${url}#${place}`);
      await shows(page, sign);
      seen.push(await button(page, changes).allInnerTexts());
    }
    expect(seen).toEqual(offered);
  }
});

it('shows a slow start, keeps its way back through pages, and brings jobs into view', async () => {
  const { url, start } = await site();
  await Promise.all(Array.from({ length: 41 }, () => start({ parts: 0 })));
  const page = await open(`${url}#workflow=survey`, { viewport: { width: 400, height: 500 } });
  const [list, first] = [
    region(page, 'Instances'),
    rowsOf(page, 'Instances').getByRole('link').first(),
  ];
  const ids = [await first.innerText()];
  while (ids.length < 3) {
    await button(list, 'Next').click();
    await soon(() => first.innerText()).not.toBe(ids.at(-1));
    ids.push(await first.innerText());
  }
  await first.click();
  await page.locator('.pill').waitFor();
  await page.goBack();
  await soon(() => first.innerText()).toBe(ids[2]);
  await button(list, 'Previous').click();
  await soon(() => first.innerText()).toBe(ids[1]);

  const held = [];
  await page.route('**/api/workflows/survey/instances', (route) => held.push(route));
  await page.getByLabel('Input, as JSON').fill('{"parts":3,"hold":true}');
  await button(page, 'Start').click();
  await soon(() => button(page, 'Starting…').isDisabled()).toBe(true);
  await soon(() => held.length).toBe(1);
  await held[0].continue();
  await shows(page, "1 not started, since the vertex's concurrency of 2 is met.");
  await vertex(page, 'split').click();
  await shows(page, 'Jobs: 1');
  await soon(async () => (await rowsOf(page, 'Jobs').boundingBox()).y).toBeLessThan(500);
});

it('says that the broker is away, and that cancelled jobs may still be running', async () => {
  const broker = scriptedBroker();
  let comeBack;
  const isBack = new Promise((resolve) => (comeBack = resolve));
  broker.toServices = () => sink(() => isBack);
  const { url, service } = await site({}, { broker, beatMs: 100 });
  onTestFinished(comeBack);
  await broker.alive('far');
  const id = await begin(service, single());
  await broker.alive('far', { isClosing: true });
  await service.cancel(id);
  const page = await open(`${url}#instance=${id}`);
  await badge(page).toBe('No broker');
  await soon(() => words(page.locator('.pill'))).toBe('cancelled, still stopping');
  await shows(page, '1 may still be running, since worker far has not confirmed the stop.');

  comeBack();
  await broker.send(reportOn(await broker.order(0), 0, [], { status: 'stopped' }));
  await badge(page).toBe('Live');
  await soon(() => words(page.locator('.pill'))).toBe('cancelled');
  await link(page, 'Workers').click();
  await page.getByRole('row', { name: /far.*draining/ }).waitFor();
});

it('says that the database is away, is not ready meanwhile, and carries on', async () => {
  const postgres = await startDatabase('postgres');
  onTestFinished(() => postgres.stop());
  const { url, finish } = await site({}, { database: postgres.db, log: silentLog });
  const statusAt = async (path) => (await fetch(url + path)).status;
  const page = await open(url);
  await link(page, 'survey').first().waitFor();
  await postgres.server.kill();
  await badge(page).toBe('No database');
  await shows(page, 'The database has been away since');
  expect([await statusAt('healthz'), await statusAt('readyz')]).toEqual([200, 503]);

  await postgres.server.start();
  await finish({ parts: 1 });
  await link(page, '1 succeeded').waitFor();
  await badge(page).toBe('Live');
  await soon(() => statusAt('readyz')).toBe(200);
});
