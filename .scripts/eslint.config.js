import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

export default defineConfig(
  { ignores: ['dist/', '.programs/'] },
  js.configs.recommended,
  tseslint.configs.strict,
  { languageOptions: { globals: globals.node } },
  {
    files: ['{lib,operators,sources,sinks}/**/*.{ts,tsx}'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: process.cwd() } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
    },
  },
  {
    files: ['{lib,operators,sources,sinks}/**/*.{ts,tsx}'],
    ignores: ['lib/base/{clock,log}.ts'],
    rules: {
      'no-console': 'error',
      'no-restricted-globals': ['error', 'setTimeout', 'setInterval'],
      'no-restricted-properties': [
        'error',
        ...[
          ['Date', 'now'],
          ['performance', 'now'],
          ['asyncScheduler', 'now'],
          ['asyncScheduler', 'schedule'],
          ['AbortSignal', 'timeout'],
        ].map(([object, property]) => ({ object, property, message: 'Use lib/base/clock.ts.' })),
        { object: 'process', property: 'emitWarning', message: 'Use a Log.' },
      ],
    },
  },
);
