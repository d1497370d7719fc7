import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { demandAnswer, demandValueOr } from './refusal.js';
import { sandbox } from './sandbox.js';
import { search } from './search.js';

describe('the fuzzer', () => {
  it.each([
    ['spin', { cpuSeconds: 0.5 }, 'computed for over'],
    ['idle', { waitSeconds: 0.2 }, 'no answer'],
    ['heap', { heapMb: 64 }, 'heap out of memory'],
    ['buffers', { memoryMb: 400 }, 'over 400 MB'],
    ['stray', {}, 'Nobody handles this'],
  ])('catches the fault %s, and names the input', async (fault, limits, words) => {
    const searching = search(fc.constant({ fault }), sandbox('faulty', 'commit', limits));
    await expect(searching).rejects.toThrow(new RegExp(`${words}[^]*FC_SEED=.*fault: '${fault}'`));
  });

  it.each([
    ['TypeError', 'a.csv: it is broken.', 'no FileError'],
    ['FileError', 'it is broken.', 'no place'],
    ['FileError', 'a.csv: ', 'no cause'],
    ['FileError', "a.csv: Cannot read properties of null (reading 'a')", 'raw'],
    ['FileError', 'a.csv: this is not JSON (Maximum call stack size exceeded).', 'raw'],
    ['FileError', `a.csv: ${'very '.repeat(1000)}bad.`, 'too long'],
  ])('takes an unclear %s for a fault (%#)', (name, message, words) => {
    expect(() => demandValueOr('FileError', /^a\.csv: /, { error: { name, message } })).toThrow(
      words,
    );
  });

  it.each([
    [500, '{"error":"It went wrong."}'],
    [404, '{}'],
    [NaN, ''],
  ])('takes an answer of %d %s for a fault', (status, body) => {
    expect(() => demandAnswer({ value: { status, body } })).toThrow();
  });
});
