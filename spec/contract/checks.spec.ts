import { OptionError, pull, sequential } from 'rx-sluice';
import { operatorChecks, sinkChecks, sourceChecks, verifyContract } from 'rx-sluice/testing';
import { NEVER } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';

const rulesOf = (checks) => [...new Set(checks.map(({ rule }) => rule))];
const open = (records) => ({ source: pull(records) });

describe('the suite', () => {
  it('has checks for each rule that its subject can break', () => {
    const all = [1, 2, 3, 4, 5, 6, 7, 8, 9];
    expect(rulesOf(operatorChecks({ make: sequential, holds: 17, concurrency: 1 }))).toEqual(all);
    expect(rulesOf(sinkChecks({ open, holds: 30, concurrency: 1, faults: {} }))).toEqual(all);
    expect(rulesOf(sourceChecks({ open, holds: 0, faults: {}, acknowledges: true }))).toEqual(
      all.toSpliced(1, 1),
    );
  });

  it.each([
    ['holds', () => operatorChecks({ make: sequential })],
    ['order', () => sourceChecks({ open, holds: 0, order: 'some' })],
    ['faults', () => sinkChecks({ open, holds: 0, faults: true })],
    ['silenceMs', () => sourceChecks({ open, holds: 0, faults: { silenceMs: 0 } })],
    ['open', () => sinkChecks({ holds: 0 })],
  ])('refuses a subject with a missing or bad %s', (option, make) => {
    expect(make).toThrow(OptionError);
    expect(make).toThrow(option);
  });

  it.each([sourceChecks, sinkChecks])('says so when it leaves out the faults unasked', (checks) => {
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => undefined);
    const declined = checks({ open, holds: 0, faults: false });
    expect(warn).not.toHaveBeenCalled();
    expect(checks({ open, holds: 0 })).toHaveLength(declined.length);
    expect(String(warn.mock.calls[0][0])).toContain('silent links are not checked');
  });

  it('refuses to verify no checks at all', async () => {
    await expect(verifyContract([])).rejects.toThrow(OptionError);
  });

  it('gives up on a subject that hangs, says what it waited for, and closes the fixture', async () => {
    const close = vi.fn();
    const hanging = () => ({ source: NEVER, close });
    const [check] = sourceChecks({ open: hanging, holds: 0, faults: false, timeoutMs: 100 });
    await expect(check.run()).rejects.toThrow('after 100 ms, waiting for records to come out');
    expect(close).toHaveBeenCalledOnce();
  });

  it('gives the error of a set-up as the cause', async () => {
    const cause = new Error('No such server.');
    const [check] = sinkChecks({ open: () => Promise.reject(cause), holds: 0, faults: false });
    await expect(check.run()).rejects.toMatchObject({ name: 'ContractError', cause });
  });
});
