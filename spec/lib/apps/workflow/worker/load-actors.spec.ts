import { expect, test } from 'vitest';
import { loadActors } from '../../../../../lib/apps/workflow/worker/load-actors.js';
import { tempFile } from '../../../../support/temp-dir.js';

test.each([
  ['named.mjs', 'export const a = () => 1, size = 5; export default { size };'],
  ['default.mjs', 'export const helper = () => 2; export default { a: () => 1 };'],
  ['actors.mjs', 'export const helper = () => 2, actors = { a: () => 1 };'],
  ['common.cjs', 'module.exports = { a: () => 1 };'],
])('%s gives its actors', async (name, code) => {
  const actors = await loadActors(tempFile(name, code));
  expect(Object.keys(actors)).toEqual(['a']);
  expect(actors.a()).toBe(1);
});

test.each([
  ['export const size = 5;', /actors\.mjs has no actors\./],
  ['throw new Error("No key.");', /actors\.mjs could not be loaded: No key\./],
])('%s is refused', async (code, message) => {
  await expect(loadActors(tempFile('actors.mjs', code))).rejects.toThrow(message);
});
