import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { runAttempt } from '../../../../../lib/apps/workflow/worker/run-attempt.js';
import { after, deferred, never, throwing, upTo } from '../../../../support/flow.js';
import { elapse } from '../../../../support/virtual-time.js';
import { runOrder, untilAborted } from './rig.js';

const nextTurn = () => new Promise((resolve) => setImmediate(resolve));
const bytesOf = (value) => Buffer.byteLength(JSON.stringify(value));

async function attempt(actor, order = {}, { send, ...options }: object = {}) {
  const reports = [];
  await runAttempt(runOrder('job', 'actor', order), {
    actors: { actor },
    signal: new AbortController().signal,
    report: async (report) => void (reports.push(report), await send?.(report)),
    ...options,
  });
  const events = reports.flatMap((report) => report.events);
  return { reports, events, outcome: reports.at(-1).outcome };
}

describe('outcomes', () => {
  test('an actor gets its input and context, and a quick one makes one report', async () => {
    const actor = async (input, { emit, attempt, jobId, instanceId }) => {
      await emit('seen', input);
      await emit('bare');
      return [attempt, jobId, instanceId];
    };
    expect((await attempt(actor, { input: 5, attempt: 2 })).reports).toEqual([
      {
        ...{ kind: 'attempt', jobId: 'job', attempt: 2, first: 0 },
        events: [
          { type: 'seen', payload: 5 },
          { type: 'bare', payload: null },
        ],
        outcome: { status: 'succeeded', result: [2, 'job', 'instance'] },
      },
    ]);
  });

  test('no result is null', async () => {
    expect((await attempt(() => undefined)).outcome).toEqual({ status: 'succeeded', result: null });
  });

  test.each([
    ['an error', new Error('No.'), 'No.'],
    ['text', 'No.', 'No.'],
    ['undefined', undefined, 'undefined'],
    ['an object', { status: 503 }, '{ status: 503 }'],
    ['an error with only a code', Object.assign(new Error(), { code: 'EPIPE' }), 'EPIPE'],
    ['NUL and half a pair', 'a\0b\ud800', 'a\uFFFDb\uFFFD'],
    ['long text', 'x'.repeat(1e6), `${'x'.repeat(1999)}…`],
    ['a trap', new Proxy({}, { get: throwing(1) }), expect.stringContaining('cannot be read')],
  ])('throwing %s fails the attempt, which may be retried', async (_what, thrown, error) => {
    const { outcome } = await attempt(throwing(thrown));
    expect(outcome).toMatchObject({ status: 'failed', error });
    expect(outcome.isFinal).toBeUndefined();
  });

  test('a stack is kept, up to 8,000 characters', async () => {
    expect((await attempt(throwing(new Error('No.')))).outcome.stack).toContain('run-attempt.spec');
    expect((await attempt(throwing(new Error('x'.repeat(1e6))))).outcome.stack).toHaveLength(8000);
  });

  test('an actor is never looked up on the prototype', async () => {
    const { outcome } = await attempt(() => 1, { actor: 'toString' });
    expect(outcome.error).toBe("There is no actor 'toString' here. There are: actor.");
  });

  test.each([
    ['x'.repeat(99), /The result is over the limit of 100 bytes/],
    [new Map(), /The result is an instance of Map/],
  ])('a result that cannot be stored fails for good: %#', async (result, error) => {
    const { outcome } = await attempt(() => result, { limits: { maxPayloadBytes: 100 } });
    expect(outcome).toMatchObject({ error: expect.stringMatching(error), isFinal: true });
  });
});

describe('emit', () => {
  test('takes a snapshot', async () => {
    const payload = { n: 0 };
    const { events } = await attempt((_input, { emit }) => {
      for (payload.n = 0; payload.n < 2; payload.n++) void emit('n', payload);
    });
    expect(events.map((event) => event.payload)).toEqual([{ n: 0 }, { n: 1 }]);
  });

  test('every event is reported once, in order, in reports that fit', async () => {
    const step = fc.record({
      type: fc.constantFrom('a', '"é"'.repeat(30)),
      payload: fc.string({ unit: 'binary', maxLength: 60, size: 'max' }),
      then: fc.constantFrom('go on', 'await', 'await', 'next turn'),
    });
    const steps = fc.array(step, { maxLength: 60, size: 'max' });
    const limit = fc.integer({ min: 400, max: 2000 });
    await fc.assert(
      fc.asyncProperty(steps, limit, fc.nat(398), fc.nat(2), async (plan, most, size, lag) => {
        const actor = async (_input, { emit }) => {
          for (const { type, payload, then } of plan) {
            const room = emit(type, payload);
            if (then !== 'go on') await (then === 'await' ? room : nextTurn());
          }
          return 'r'.repeat(size);
        };
        let [sending, mostAtOnce, first] = [0, 0, 0];
        const send = async () => {
          mostAtOnce = Math.max(mostAtOnce, ++sending);
          for (let turn = 0; turn < lag; turn++) await nextTurn();
          sending--;
        };
        const order = { limits: { maxPayloadBytes: most } };
        const { reports, events } = await attempt(actor, order, { send });
        expect(events).toEqual(plan.map(({ type, payload }) => ({ type, payload })));
        expect(mostAtOnce).toBe(1);
        for (const report of reports) {
          expect(report.first).toBe(first);
          expect('outcome' in report).toBe(report === reports.at(-1));
          first += report.events.length;
          const payloads = report.events.length + (report.outcome ? 1 : 0);
          if (payloads > 1) expect(bytesOf(report)).toBeLessThanOrEqual(most);
        }
      }),
    );
  });

  test('payloads and a result at the limit each fit a message of 1 MiB', async () => {
    const largest = 'x'.repeat(999_998);
    const { reports, outcome } = await attempt((_input, { emit }) => {
      for (const type of ['a', '\u0001'.repeat(200)]) void emit(type, largest);
      return largest;
    });
    expect(outcome.status).toBe('succeeded');
    expect(reports.map((report) => bytesOf(report) < 2 ** 20)).toEqual([true, true, true]);
  });

  test('waits while reports are not taken', async () => {
    const [gate, progress] = [deferred(), { emitted: 0 }];
    const actor = async (_input, { emit }) => {
      for (; progress.emitted < 10_000; progress.emitted++) await emit('n', progress.emitted);
    };
    const ending = attempt(actor, {}, { send: () => gate.promise });
    for (let turn = 0; turn < 5; turn++) await nextTurn();
    expect(progress.emitted).toBe(2000);
    gate.resolve();
    expect((await ending).events.map((event) => event.payload)).toEqual(upTo(10_000));
  });

  test('an event leaves while its actor is still at work', async () => {
    const sent = deferred();
    const actor = (_input, { emit }) => emit('early').then(() => sent.promise);
    const { reports } = await attempt(actor, {}, { send: sent.resolve });
    expect(reports.map((report) => report.events.length)).toEqual([1, 0]);
  });

  const refused = [
    ['a large payload', [['a', 'x'.repeat(99)]], /event 'a' is over the limit of 100 bytes/],
    ['a fan-out past its limit', [['a'], ['a'], ['a']], /more events than maxFanOut, which is 2\./],
    ['what is not JSON', [['a', { n: NaN }]], /event 'a' has NaN at 'n'/],
    ['succeeded', [['succeeded']], /cannot raise 'succeeded'/],
    ['failed', [['failed']], /cannot raise 'failed'/],
    ...[undefined, '', 'x'.repeat(201), 'a\0', '\ud800'].map((type) => [
      'a bad type',
      [[type]],
      /type takes text of 1 to 200 characters/,
    ]),
  ];
  const limits = { maxPayloadBytes: 100, maxFanOut: 2 };

  test.each(refused)('%s fails the attempt for good, caught or not', async (_, calls, error) => {
    let caught;
    const catching = async (_input, { emit }) => {
      for (const call of calls) await emit(...call).catch((thrown) => (caught = thrown));
    };
    const careless = (_input, { emit }) => calls.forEach((call) => void emit(...call));
    for (const actor of [catching, careless]) {
      const { outcome } = await attempt(actor, { limits });
      expect(outcome).toMatchObject({ error: expect.stringMatching(error), isFinal: true });
    }
    expect(caught.message).toMatch(error);
  });

  test('a fan-out at its limit is taken', async () => {
    const actor = (_input, { emit }) => emit('a').then(() => emit('a'));
    expect((await attempt(actor, { limits })).outcome.status).toBe('succeeded');
  });

  test('is refused after the end', async () => {
    let late;
    const { reports } = await attempt((_input, { emit }) => void (late = emit));
    await expect(late('a')).rejects.toThrow("emit('a') came after the end of its attempt.");
    await nextTurn();
    expect(reports).toHaveLength(1);
  });

  test('a report that cannot be sent aborts the actor, and rejects', async () => {
    const actor = (input, context) =>
      Promise.all([untilAborted(input, context), context.emit('a')]);
    const send = vi.fn(throwing(new Error('Unreachable.')));
    await expect(attempt(actor, {}, { send })).rejects.toThrow('Unreachable.');
    expect(send).toHaveBeenCalledOnce();
  });
});

describe('an early end', () => {
  const timedOut = { status: 'failed', error: 'The attempt took over its timeoutMs of 100 ms.' };

  test.each([
    ['heeds its signal', untilAborted, 100],
    ['takes a while to wind up', () => after(300), 300],
    ['ignores its signal', never, 2100],
  ])('an actor that %s times out', async (_what, actor, tookMs) => {
    vi.useFakeTimers({ now: 0 });
    expect((await elapse(attempt(actor, { timeoutMs: 100 }))).outcome).toEqual(timedOut);
    expect([Date.now(), vi.getTimerCount()]).toEqual([tookMs, 0]);
  });

  test('a stopped actor cannot emit, and its result does not count', async () => {
    const stop = new AbortController();
    let refusal;
    const actor = async (_input, { emit }) => {
      stop.abort();
      refusal = await emit('a').catch((error) => error);
      return 'half';
    };
    const { outcome, events } = await attempt(actor, {}, { signal: stop.signal });
    expect([outcome, events, refusal.name]).toEqual([{ status: 'stopped' }, [], 'AbortError']);
  });

  test('an attempt that is already stopped does not begin', async () => {
    const actor = vi.fn();
    const { outcome } = await attempt(actor, {}, { signal: AbortSignal.abort() });
    expect(outcome).toEqual({ status: 'stopped' });
    expect(actor).not.toHaveBeenCalled();
  });
});
