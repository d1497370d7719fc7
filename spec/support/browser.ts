import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { program } from './servers/programs.js';

const QUIET = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

/** A headless Chromium that calls nobody by itself. */
async function launchBrowser() {
  const { path, env } = await program('chromium');
  return chromium.launch({ executablePath: path, env, args: QUIET });
}

/** Gives a function that opens a page for one test, which fails if the page's code throws. */
export function useBrowser() {
  let browser;
  beforeAll(async () => void (browser = await launchBrowser()));
  afterAll(() => browser?.close());
  return async (url, options = {}) => {
    const page = await browser.newPage(options);
    const crashes = [];
    page.on('pageerror', (error) => crashes.push(error));
    onTestFinished(async () => {
      await page.close();
      expect(crashes).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

export const soon = (look) => expect.poll(look);
export const shows = (page, text) =>
  page.getByText(text).filter({ visible: true }).first().waitFor();
export const button = (page, name) => page.getByRole('button', { name });
export const hasFocus = (target) => target.evaluate((element) => element.matches(':focus'));

export async function tabTo(target) {
  await target.waitFor();
  for (let presses = 0; presses < 60; presses++) {
    if (await hasFocus(target)) return;
    await target.page().keyboard.press('Tab');
  }
  throw new Error('Tab does not lead there.');
}

export const pressByKeyboard = (target) =>
  tabTo(target).then(() => target.page().keyboard.press('Enter'));
