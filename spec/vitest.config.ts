import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const root = fileURLToPath(new URL('..', import.meta.url));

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
      { extends: true, test: { name: 'quick', include: ['spec/**/!(*.slow|*.server).spec.ts'] } },
      { extends: true, test: { name: 'slow', include: ['spec/**/*.slow.spec.ts'] } },
      {
        extends: true,
        test: {
          name: 'servers',
          include: ['spec/**/*.server.spec.ts'],
          // The first test or hook that needs a program waits while it is installed.
          testTimeout: 300_000,
          hookTimeout: 600_000,
        },
      },
    ],
    setupFiles: ['spec/support/before-each-file.ts'],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    restoreMocks: true,
  },
});
