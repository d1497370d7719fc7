import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { fitReport } from '../../../../../lib/apps/workflow/brokers/fit-report.js';
import { isLogTail } from '../../../../../lib/apps/workflow/model/log-tail.js';
import { endReport } from '../../../../../lib/apps/workflow/model/messages.js';
import { LogKeeper } from '../../../../../lib/apps/workflow/worker/log-keeper.js';
import { silentLog } from '../../../../../lib/base/log.js';

const ID = { jobId: 'job', attempt: 1 };
const END = endReport(ID, { status: 'succeeded', result: null });

function kept(send = async () => undefined, secrets = []) {
  const sent = [];
  const keeper = new LogKeeper(ID, (report) => (sent.push(report), send()), secrets);
  const end = () => (void keeper.report(END), sent.at(-1).log);
  return { keeper, sent, end, log: keeper.log(silentLog) };
}

const messagesOf = ({ lines }) => lines.map(({ message }) => message);

test('whatever is logged, the last lines are kept in order and within the bounds', () => {
  const line = fc.tuple(fc.string({ unit: 'binary', maxLength: 3 }), fc.constantFrom(0, 1, 3000));
  fc.assert(
    fc.property(fc.array(line, { minLength: 1, maxLength: 260, size: 'max' }), (lines) => {
      const { log, end } = kept();
      lines.forEach(([text, times], at) => log.info(`${at} ${text.repeat(times)}`));
      const tail = end();
      expect([isLogTail(tail), tail.total]).toEqual([true, lines.length]);
      const numbers = messagesOf(tail).map((message) => parseInt(message));
      expect(numbers).toEqual([...lines.keys()].slice(-numbers.length));
    }),
    { numRuns: 20 },
  );
});

test('output is cut into lines, with no colours, secrets or debug lines', () => {
  const { keeper, log, end } = kept(undefined, ['sesame']);
  const write = keeper.stream('stdout');
  for (const byte of Buffer.from('Köln\r\n\x1b[31mred\x1b[0m sesame\nno end'))
    write(Buffer.of(byte));
  log.debug('noise');
  log.warn('Row', { id: 7 });
  expect(messagesOf(end())).toEqual(['Köln', 'red ***', 'Row { id: 7 }', 'no end']);
});

test('a running attempt sends new lines every two seconds, one report at a time', async () => {
  vi.useFakeTimers();
  let arrive;
  const { log, sent, end } = kept(() => new Promise((resolve) => (arrive = resolve)));
  log.info('one');
  await vi.advanceTimersByTimeAsync(2000);
  log.info('two');
  await vi.advanceTimersByTimeAsync(60_000);
  expect(sent).toHaveLength(1);
  arrive();
  await vi.advanceTimersByTimeAsync(2000);
  arrive();
  await vi.advanceTimersByTimeAsync(60_000);
  end();
  log.info('too late');
  await vi.advanceTimersByTimeAsync(60_000);
  expect(sent.map(({ log }) => messagesOf(log).join())).toEqual(['one', 'one,two', 'one,two']);
});

test('an attempt that logs nothing sends nothing more', () => {
  const { sent, end } = kept();
  end();
  expect(sent).toEqual([END]);
});

test("a log that the broker's messages cannot hold gets shorter, and fails no job", () => {
  const { log, sent, end } = kept();
  for (let at = 0; at < 100; at++) log.info(`Line ${at}`);
  end();
  const limit = { system: 'it', largestMessage: () => 2000 };
  const [first, second] = fitReport(sent[0], limit).map((json) => JSON.parse(json));
  expect(messagesOf(first.log).at(-1)).toBe('Line 99');
  expect(second).toEqual(END);
});
