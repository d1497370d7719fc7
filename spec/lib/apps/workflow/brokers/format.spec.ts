import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { fitReport } from '../../../../../lib/apps/workflow/brokers/fit-report.js';
import * as format from '../../../../../lib/apps/workflow/brokers/format.js';
import { asOrders, asReports } from '../../../../../lib/apps/workflow/brokers/shapes.js';
import { aliveReport, attemptReport, runOrder } from './samples.js';

const { OVERHEAD_BYTES, packInPieces, unpacker } = format;
const textsOf = (values, bytes) =>
  packInPieces(
    values.map((value) => JSON.stringify(value)),
    bytes,
  ).map(String);

describe('messages', () => {
  const values = fc.array(fc.string({ unit: 'binary', maxLength: 80, size: 'max' }));
  const sizes = fc.integer({ min: 8, max: 300 });

  it('stay within their size, and give back the values in order', () => {
    fc.assert(
      fc.property(values, sizes, (texts, bytes) => {
        const sent = texts.map((text, at) => [at, text]);
        const messages = textsOf(sent, bytes);
        const tooLarge = (message) => Buffer.byteLength(message) > bytes + OVERHEAD_BYTES;
        expect(messages.filter(tooLarge)).toEqual([]);
        expect(messages.flatMap(unpacker())).toEqual(sent);
      }),
    );
  });

  it('give a cut value once, in whatever order its pieces and their repeats come', () => {
    const value = 'é😀'.repeat(40);
    const pieces = textsOf([value], 30);
    const repeats = fc.shuffledSubarray([...pieces, ...pieces, ...textsOf([value], 45).slice(1)]);
    const arrivals = repeats.chain((more) => {
      const all = [...pieces, ...more];
      return fc.shuffledSubarray(all, { minLength: all.length });
    });
    fc.assert(
      fc.property(arrivals, (all) => void expect(all.flatMap(unpacker())).toEqual([value])),
    );
  });

  it.each([
    ['', 'it does not begin with a format version'],
    ['null\n[]', 'it does not begin with a format version'],
    ['{"version":"1"}\n[]', "its format is version '1'"],
    ['{"version":1}\n{}', 'its body is not a JSON array'],
    ['{"version":1}\n[', 'its body is not a JSON array'],
    ['{"version":1,"of":"a","index":2,"count":2}\n[', 'it is a piece with no place'],
  ])('%j is refused: %s', (message, reason) => {
    expect(() => unpacker()(message)).toThrow(reason);
  });

  it('must hold orders or reports, which may have fields of a later release', () => {
    const wrong = [null, { kind: 'toString' }, aliveReport('a.b'), runOrder('1')];
    wrong.push({ ...attemptReport('1'), first: -1 }, { ...attemptReport('1'), outcome: {} });
    for (const value of wrong) {
      expect(() => asReports([{ kind: 'tick' }, value])).toThrow('value 2 of 2 is not a report');
    }
    expect(() => asOrders([{ ...runOrder('1'), input: undefined }])).toThrow('is not an order');
    expect(asReports([{ kind: 'tick', more: 1 }])).toEqual([{ kind: 'tick', more: 1 }]);
  });
});

describe('a report that is larger than the server takes', () => {
  const fit = (report) =>
    fitReport(report, { system: 'the server', largestMessage: () => 1000 }).map((json) => {
      expect(Buffer.byteLength(json) + OVERHEAD_BYTES).toBeLessThanOrEqual(1000);
      return JSON.parse(json);
    });
  const huge = 'x'.repeat(2000);

  it('is divided between its events, and its outcome comes last', () => {
    const payload = fc.string({ maxLength: 300, size: 'max' });
    fc.assert(
      fc.property(fc.array(payload), payload, (payloads, result) => {
        const whole = { ...attemptReport('1', payloads, result), first: 7 };
        const parts = fit(whole);
        const placed = parts.flatMap(({ first, events }) => events.map((e, at) => [first + at, e]));
        expect(placed).toEqual(whole.events.map((event, at) => [7 + at, event]));
        const last = parts.pop();
        expect(last.outcome).toEqual(whole.outcome);
        expect(last.first + last.events.length).toBe(7 + payloads.length);
        expect(parts.filter(({ outcome }) => outcome)).toEqual([]);
      }),
    );
  });

  it.each([
    ['Event 2', attemptReport('1', [1, huge]), true],
    ['The result', attemptReport('1', [1], huge), true],
    ['The error', { ...attemptReport('1'), outcome: { status: 'failed', error: huge } }, undefined],
  ])('fails its attempt if one part is too large: %s', (what, report, isFinal) => {
    const error = new RegExp(
      `^${what} needs a message of 2,\\d+ bytes, but the server takes 1,000`,
    );
    expect(fit(report).find(({ outcome }) => outcome)).toEqual({
      ...attemptReport('1'),
      outcome: { status: 'failed', error: expect.stringMatching(error), isFinal },
    });
  });

  it('is an error if it belongs to no attempt', () => {
    expect(() => fit(aliveReport('w', [{ jobId: huge, attempt: 1 }]))).toThrow(
      "A worker's 'alive' report needs a message of",
    );
  });
});
