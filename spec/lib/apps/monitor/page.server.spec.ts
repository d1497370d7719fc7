// The page that is built in dist/, in real Chromium.
import {
  batch,
  broadcast,
  createScheduler,
  discard,
  generate,
  parallel,
  pull,
  scheduled,
  sequential,
  sink,
} from 'rx-sluice';
import { concatWith, map, merge, NEVER } from 'rxjs';
import { expect, it, onTestFinished } from 'vitest';
import {
  button,
  pressByKeyboard,
  shows,
  soon,
  tabTo,
  useBrowser,
} from '../../../support/browser.js';
import { serve } from '../../../support/http.js';
import { peopleJob } from './people.js';
import { monitored, orderedRun, runInOutage, slowRun, started } from './support.js';

const open = useBrowser();
const portOf = ({ url }) => Number(new URL(url).port);

it('shows the bottleneck, raises its concurrency, and shows the rate rise', async () => {
  const handle = slowRun();
  const { url } = await monitored(handle);
  const page = await open('about:blank');
  const [requests, complaints] = [[], []];
  page.on('request', (request) => requests.push(request.url()));
  page.on('console', (message) => complaints.push(message.text()));
  await page.goto(url);

  await shows(page, 'The bottleneck is slow: every slot is busy');
  const slow = button(page, /^slow Bottleneck/);
  await soon(() => slow.innerText()).toMatch(/2 of 2 slots\s+(9\d|100)% busy/);
  await soon(() => button(page, /^quick/).innerText()).toMatch(/(9\d|100)% blocked/);
  await soon(() => slow.locator('.level').evaluate(({ style }) => style.width)).toBe('100%');
  const rate = async () => parseFloat(await button(page, /^slow/).locator('.rate').innerText());
  // Two slots of 50 ms cannot pass more than 40 a second.
  expect(await rate()).toBeLessThan(50);

  await button(page, /^Set concurrency to \d+$/).click();
  await soon(() => handle.stats().stages[2].concurrency).toBeGreaterThan(2);
  await soon(rate).toBeGreaterThan(60);
  const charted = page.locator('.u-value').nth(1);
  await soon(async () => parseFloat(await charted.innerText())).toBeGreaterThan(60);

  expect(requests.filter((each) => !each.startsWith(url))).toEqual([]);
  expect(complaints).toEqual([]);
  // It has no workflows.
  expect(await page.getByText(/workflow/i).count()).toBe(0);
  expect(requests.filter((each) => each.includes('/api/'))).toEqual([]);
});

it('can be tuned, paused and drained by keyboard, and says when all has ended', async () => {
  const handle = slowRun();
  const monitor = await monitored(handle);
  const page = await open(monitor.url);
  page.on('dialog', (dialog) => dialog.accept());
  const press = (name) => pressByKeyboard(button(page, name));

  await press(/^quick/);
  await tabTo(page.getByLabel('concurrency'));
  await page.keyboard.type('999999\n');
  await shows(page, 'concurrency takes a whole number');
  await page.keyboard.press('Control+A');
  await page.keyboard.type('3\n');
  await soon(() => handle.stats().stages[1].concurrency).toBe(3);

  await press('Pause');
  await shows(page, 'The run is paused');
  await press('Resume');
  await soon(() => handle.stats().state).toBe('running');
  await press('Drain');
  await shows(page, 'ended: done');
  expect(await button(page, 'Pause').isDisabled()).toBe(true);
  await monitor.close();
  await shows(page, 'The monitor has closed');
});

it('keeps what was typed through new figures, and while another run is shown', async () => {
  const handle = slowRun();
  const page = await open((await monitored([handle, slowRun('refunds')])).url);
  await button(page, /^quick/).click();
  await page.getByLabel('concurrency').fill('7');
  await button(page, 'refunds').click();
  await page.getByRole('heading', { name: 'refunds', level: 1 }).waitFor();
  handle.pause();
  await button(page, 'orders').click();
  await shows(page, 'The run is paused');
  expect(await page.getByRole('spinbutton', { name: 'concurrency' }).inputValue()).toBe('7');
});

it('shows names and errors as text', async () => {
  const markup = '<img src=x onerror="document.title=1"><b>bold</b>';
  const refuse = (record) => Promise.reject(new Error(`Bad record ${record}`));
  const stage = sequential(refuse, { name: markup, onError: 'skip' });
  const page = await open((await monitored(started(pull([markup]).pipe(stage), markup))).url);
  await shows(page, `Bad record ${markup}`);
  expect(await page.locator('h1').innerText()).toBe(markup);
  expect(await page.locator('main img').count()).toBe(0);
});

it("draws branches side by side, each run under its tab, and the scheduler's slots", async () => {
  const scheduler = createScheduler({ partitions: 1 });
  const hold = (name) =>
    started(pull([[1]]).pipe(scheduled(scheduler, () => NEVER, { name })), name);
  const branches = ['left', '__proto__'].map((name) => discard({ name }));
  const forked = started(
    generate((n) => n, { count: 3 }).pipe(concatWith(NEVER), broadcast(branches)),
  );
  const monitor = await monitored([forked, hold('first')], { scheduler });
  const page = await open(monitor.url);

  const [fork, left, right] = await Promise.all(
    [/^broadcast/, /^left/, /^__proto__/].map((name) => button(page, name).boundingBox()),
  );
  expect(left.y).toBe(right.y);
  expect(left.y).toBeGreaterThan(fork.y + fork.height);
  expect(Math.abs(left.x - right.x)).toBeGreaterThan(left.width);

  monitor.add(hold('second'));
  await page.getByRole('navigation').getByText('second').click();
  await page.getByRole('heading', { name: 'second', level: 1 }).waitFor();
  await shows(page, 'Scheduler: 1 of 1 slots taken');
  await page.getByRole('row', { name: /^second 1 waits/ }).waitFor();
});

it('says that the connection is lost, and finds a restarted program', async () => {
  const handle = { ...slowRun('before') };
  const monitor = await monitored(handle);
  const page = await open(monitor.url);
  await shows(page, 'Live');
  // The server cuts a stream whose figures it cannot take.
  handle.stats = undefined;
  await shows(page, 'The connection is lost');
  expect(await button(page, 'Pause').isDisabled()).toBe(true);

  await monitor.close();
  await monitored(slowRun('after'), { port: portOf(monitor) });
  await shows(page, 'Live');
  await soon(() => page.locator('h1').allInnerTexts()).toEqual(['after']);
});

it('asks for the token, and then works', async () => {
  const page = await open((await monitored(slowRun(), { token: 'sesame' })).url);
  await shows(page, 'This monitor needs its token.');
  await page.keyboard.type('barley\n');
  await shows(page, 'That token is wrong.');
  await page.getByLabel('Token').fill('sesame');
  await page.keyboard.press('Enter');
  await button(page, 'Pause').click();
  await shows(page, 'The run is paused');
});

it('hides the old figures when its token is refused', async () => {
  const monitor = await monitored(slowRun());
  const page = await open(monitor.url);
  await shows(page, 'Live');
  await monitor.close();
  await monitored(slowRun(), { port: portOf(monitor), token: 'sesame' });
  await shows(page, 'This monitor needs its token.');
  expect(await page.getByText('orders').count()).toBe(0);
});

it('keeps its run through a reload and a restart, and names it before a drain', async () => {
  const monitor = await monitored([slowRun(), slowRun('refunds')]);
  const page = await open(monitor.url);
  await button(page, 'refunds').click();
  await page.reload();
  await page.getByRole('heading', { name: 'refunds', level: 1 }).waitFor();

  await monitor.close();
  await shows(page, 'The monitor has closed');
  const refunds = slowRun('refunds');
  await monitored([slowRun('new'), slowRun(), refunds], { port: portOf(monitor) });
  await shows(page, 'Live');
  const questions = [];
  page.on('dialog', (dialog) => questions.push(dialog.message()) && dialog.accept());
  await button(page, 'Drain').click();
  await refunds.done;
  expect(questions).toEqual([expect.stringMatching(/^Drain refunds\?/)]);
});

it('pauses from the seventh tab', async () => {
  const handle = started(NEVER);
  const { url } = await monitored(handle);
  const tabs = [await open(url)];
  while (tabs.length < 7) {
    const [tab] = await Promise.all([
      tabs[0].waitForEvent('popup'),
      tabs[0].evaluate((url) => void window.open(url), url),
    ]);
    await shows(tab, 'Live');
    tabs.push(tab);
  }
  await button(tabs[6], 'Pause').click();
  for (const tab of tabs) await shows(tab, 'The run is paused');
});

it('applies the number that was shown when the pointer came', async () => {
  const handle = { ...slowRun() };
  let concurrency = 10;
  handle.diagnose = () => {
    const settings = { concurrency: concurrency++ };
    return { stage: concurrency % 2 ? 'slow' : 'quick', cause: 'saturated', advice: '', settings };
  };
  const tuned = [];
  handle.tune = (_, settings) => tuned.push(settings.concurrency);
  const page = await open((await monitored(handle)).url);
  await page.locator('.diagnosis h2').hover();
  const follow = button(page, /^Set concurrency/);
  const shown = Number(/\d+/.exec(await follow.innerText())[0]);
  await soon(() => concurrency).toBeGreaterThan(shown + 3);
  await follow.click();
  await soon(() => tuned).toEqual([shown]);
});

it('offers no slots that would break an order, and counts a batch as its records', async () => {
  const handle = orderedRun();
  const page = await open((await monitored(handle)).url);
  await button(page, /^upsert/).click();
  await shows(page, 'It has one slot, to keep the order of its records.');
  await shows(page, 'The bottleneck is upsert');
  expect(await page.getByLabel('concurrency').count()).toBe(0);
  expect(await button(page, /^Set /).count()).toBe(0);

  const whole = started(
    generate((n) => n, { count: 95 }).pipe(batch({ size: 10, maxWaitMs: null }), discard()),
  );
  await whole.done;
  await page.goto((await monitored(whole)).url);
  await button(page, /^discard/).click();
  await soon(() => page.locator('.aside .facts').innerText()).toMatch(/Records in\s+95\s/);
});

it('tunes one of two merged namesakes', async () => {
  const line = (concurrency) => generate((n) => n).pipe(parallel(() => NEVER, { concurrency }));
  const handle = started(merge(line(2), line(3)));
  const page = await open((await monitored(handle)).url);
  await button(page, /^parallel#2/).click();
  await page.getByLabel('concurrency').fill('5');
  await button(page, 'Tune').click();
  const slots = () => handle.stats().stages.flatMap(({ settings }) => settings.concurrency ?? []);
  await soon(slots).toEqual([2, 5]);
});

it("shows a job's steps, with their records and rejections", async () => {
  const run = await (await peopleJob({ buffer: { size: 30 } })).job.start();
  await run.done;
  const page = await open((await monitored(run)).url);
  await shows(page, '201 records were rejected and kept in');
  await shows(page, 'no such town: HTTP 404');
  expect(await page.locator('.stage .name').allInnerTexts()).toEqual([
    'test.read',
    'adults',
    'check',
    'test.write',
  ]);
  expect(await button(page, /^adults/).innerText()).toMatch(/1,501 processed\s+500 filtered/);
  expect(await button(page, /^check/).innerText()).toContain('201 rejected');
});

it('shows an outage with its cause, until it is over', async () => {
  const { handle, mend } = runInOutage();
  const page = await open((await monitored(handle)).url);
  await shows(page, 'running, in an outage');
  await shows(page, 'An outage in store');
  expect(await page.locator('.diagnosis').innerText()).toContain(
    'fetch failed: connect ECONNREFUSED',
  );
  await button(page, /^store Outage/).waitFor();
  mend();
  await soon(() => page.locator('.state').innerText()).toBe('running');
});

it('says where and why a run ended', async () => {
  const fail = () => {
    throw new AggregateError([new Error('no price'), { code: 'E_STOCK' }]);
  };
  const failed = started(pull([1]).pipe(map(fail), discard({ name: 'store' })));
  const stuck = started(pull([1]).pipe(sink(() => new Promise(() => undefined))), 'stuck');
  await failed.done.catch(() => undefined);
  await soon(() => stuck.stats().stages[1].active).toBe(1);
  await stuck.drain({ timeoutMs: 0 }).catch(() => undefined);
  const page = await open((await monitored([failed, stuck])).url);
  await shows(page, 'The run failed in a stock operator before store');
  await shows(page, 'no price; code: E_STOCK');
  await button(page, 'stuck').click();
  await shows(page, stuck.stats().ending.message);
});

it('fits four branches in their order, on a desk and on a phone', async () => {
  const names = ['one', 'two', 'three', 'four'];
  const handle = started(NEVER.pipe(broadcast(names.map((name) => discard({ name })))));
  const page = await open((await monitored(handle)).url);
  for (const [width, along] of [
    [1280, 'x'],
    [375, 'y'],
  ]) {
    await page.setViewportSize({ width, height: 720 });
    await soon(async () => {
      const boxes = await Promise.all(
        names.map((name) => button(page, new RegExp(`^${name}`)).boundingBox()),
      );
      return {
        isInOrder: boxes.every((box, at) => at === 0 || box[along] > boxes[at - 1][along]),
        overflows: await page
          .locator('html, .scroller')
          .evaluateAll((all) => all.map((one) => one.scrollWidth > one.clientWidth)),
      };
    }).toEqual({ isInOrder: true, overflows: [false, false] });
  }
});

it("keeps another site's page from reading, changing or framing it", async () => {
  const handle = slowRun();
  const { url } = await monitored(handle);
  const site = await serve((_, response) => {
    response.setHeader('content-type', 'text/html').end(`<iframe src="${url}"></iframe>`);
  });
  onTestFinished(site.close);
  const page = await open(site.url);
  const outcomes = await page.evaluate(async (url) => {
    const order = { method: 'POST', body: '{"run":1}' };
    const tries = await Promise.allSettled([
      fetch(`${url}events`),
      fetch(`${url}metrics`),
      fetch(`${url}drain`, { ...order, headers: { 'content-type': 'application/json' } }),
      fetch(`${url}drain`, { ...order, mode: 'no-cors' }),
    ]);
    return tries.map(({ status }) => status);
  }, url);
  expect(outcomes).toEqual(Array(4).fill('rejected'));
  expect(handle.stats().state).toBe('running');
  expect(page.frames()[1].url()).not.toBe(url);
});

it.each(['light', 'dark'])('has readable colours in %s', async (colorScheme) => {
  const page = await open((await monitored([])).url, { colorScheme });
  await shows(page, 'No run has started yet.');
  async function luminance(name) {
    const hex = await page.evaluate(
      `getComputedStyle(document.body).getPropertyValue('--${name}')`,
    );
    const digits = hex.slice(1).match(hex.length === 4 ? /./g : /../g);
    const [r, g, b] = digits.map((each) => (parseInt(each.padEnd(2, each), 16) / 255) ** 2.2);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  }
  expect((await luminance('page')) > 0.5).toBe(colorScheme === 'light');
  for (const ink of ['text', 'muted', 'alarm', 'good', 'warn', 'busy']) {
    for (const paper of ['page', 'card', 'alarm-wash']) {
      const ratio = (await luminance(ink)) / (await luminance(paper));
      expect(Math.max(ratio, 1 / ratio), `${ink} on ${paper}`).toBeGreaterThan(4.5);
    }
  }
});
