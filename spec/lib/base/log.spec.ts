import { run } from 'rx-sluice';
import { readJsonLines } from 'rx-sluice/files';
import { expect, test, vi } from 'vitest';
import { silentLog } from '../../../lib/base/log.js';

const withBadLine = () => readJsonLines([Buffer.from('{}\nbad\n')], { onError: 'skip' });

test("a run's log is told of a skipped row, in the place of a process warning", async () => {
  const emitWarning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const warn = vi.fn();
  await run(withBadLine(), { log: { ...silentLog, warn } });
  expect(warn.mock.calls).toEqual([[expect.stringContaining('Skipped')]]);
  expect(emitWarning).not.toHaveBeenCalled();

  await run(withBadLine());
  expect(emitWarning.mock.calls).toEqual([[warn.mock.calls[0][0], 'SluiceWarning']]);
});

test('a log that lacks a level is refused', () => {
  expect(() => run(withBadLine(), { log: { warn() {} } })).toThrow('log takes a log');
});
