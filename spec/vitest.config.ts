import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const root = fileURLToPath(new URL('..', import.meta.url));
const cores = availableParallelism();

const project = (name, files, settings) => ({
  extends: true,
  test: { name, include: [`spec/**/${files}.spec.ts`], ...settings },
});

/** These tests often wait, so one worker more keeps the cores busy. */
const afterQuick = { sequence: { groupOrder: 1 }, maxWorkers: Math.min(cores + 1, 8) };

export default defineConfig({
  root,
  resolve: {
    // Tests import the package by its name, as users do, and get the source.
    alias: [
      { find: /^rx-sluice$/, replacement: `${root}lib/entries/index.ts` },
      { find: /^rx-sluice\/(.+)$/, replacement: `${root}lib/entries/$1.ts` },
    ],
  },
  test: {
    projects: [
      project('quick', '!(*.slow|*.server)', {
        // Loading the source anew for each file would take longer than the tests do.
        isolate: false,
        setupFiles: ['spec/support/shared-process.ts'],
        maxWorkers: cores,
      }),
      project('slow', '*.slow', { ...afterQuick, testTimeout: 300_000 }),
      project('servers', '*.server', {
        ...afterQuick,
        // The first test or hook that needs a program waits while it is installed.
        testTimeout: 300_000,
        hookTimeout: 600_000,
        expect: { poll: { timeout: 240_000 } },
      }),
    ],
    setupFiles: ['spec/support/before-each-file.ts'],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    // The default of a second would make a poll a test of the machine's speed.
    expect: { poll: { timeout: 50_000 } },
    restoreMocks: true,
  },
});
