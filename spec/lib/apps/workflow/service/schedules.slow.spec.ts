import { warningLog } from '../../../../../lib/base/log.js';
import { start } from 'rx-sluice';
import { createWorkflowService, WorkflowError } from 'rx-sluice/workflow';
import { firstValueFrom, NEVER, Subject } from 'rxjs';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { runSchedules } from '../../../../../lib/apps/workflow/service/schedules.js';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

let latest, api, changes$, runs;

beforeEach(() => {
  vi.useFakeTimers({ now: new Date('2026-01-01T00:00:30Z') });
  [latest, changes$, runs] = [[], new Subject(), []];
  api = { workflows: vi.fn(async () => latest), start: vi.fn(async () => ({})) };
});

afterEach(async () => {
  const drained = Promise.all(runs.map((run) => run.drain()));
  await vi.advanceTimersByTimeAsync(10);
  await drained;
  expect(vi.getTimerCount()).toBe(0);
});

function register(...schedules) {
  const id = `v${Number(latest[0]?.id.slice(1) ?? 0) + 1}`;
  latest = [
    { id, name: 'flow', registeredAt: new Date().toISOString(), definition: { schedules } },
  ];
}

const serve = () => runs.push(start(runSchedules(api, changes$, warningLog)));
const pass = (ms) => vi.advanceTimersByTimeAsync(ms);
const keys = () => api.start.mock.calls.map(([, , { idempotencyKey }]) => idempotencyKey);
const dueTimes = () => keys().map((key) => /T(\d\d:\d\d)/.exec(key)[1]);

test('starts each time as it falls due, with the input, and none from before registration', async () => {
  register({ cron: '* * * * *', input: { n: 1 } });
  serve();
  await pass(29_999);
  expect(api.start).not.toHaveBeenCalled();
  await pass(2);
  expect(api.start).toHaveBeenCalledExactlyOnceWith('v1', { n: 1 }, expect.anything());
  await pass(2 * MINUTE);
  expect(dueTimes()).toEqual(['00:01', '00:02', '00:03']);
});

test('all services use one key for one time of one schedule', async () => {
  register({ cron: '* * * * *', input: 1 }, { cron: '* * * * *', input: 2 });
  serve();
  await pass(40_000);
  serve();
  await pass(MINUTE);
  expect(keys()).toHaveLength(8);
  expect(new Set(keys()).size).toBe(4);
});

test('after downtime, only the latest missed time starts', async () => {
  register({ cron: '0 * * * *' });
  vi.setSystemTime('2031-06-01T07:20:00Z');
  serve();
  await pass(MINUTE);
  expect(keys()).toEqual([expect.stringContaining('2031-06-01T07:00:00')]);
});

test('a clock that jumps back starts nothing twice', async () => {
  register({ cron: '* * * * *' });
  serve();
  await pass(MINUTE);
  vi.setSystemTime('2026-01-01T00:00:40Z');
  await pass(1.5 * MINUTE);
  expect(dueTimes()).toEqual(['00:01', '00:02']);
});

test("a new version's schedules replace the old, also when another service registered it", async () => {
  register({ cron: '* * * * *' });
  serve();
  await pass(MINUTE);
  register({ cron: '3 * * * *' });
  await pass(3 * MINUTE);
  expect(dueTimes()).toEqual(['00:01', '00:03']);
  expect(api.start.mock.calls.map(([id]) => id)).toEqual(['v1', 'v2']);
});

test('a registration in this service counts at once', async () => {
  serve();
  await pass(100);
  register({ cron: '* * * * * *' });
  changes$.next();
  await pass(2000);
  expect(api.start).toHaveBeenCalledTimes(2);
});

test.each([
  ['a skipped time runs when the gap ends', '30 2 * * *', '2026-03-29', ['01:00']],
  ['a repeated time runs once', '30 2 * * *', '2026-10-25', ['00:30']],
  ['so does one in a list', '30 2,14 * * *', '2026-10-25', ['00:30']],
  ['an interval runs through the repeated hour', '30 * * * *', '2026-10-25', ['00:30', '01:30']],
])('daylight saving: %s', async (_, cron, day, timesInUtc) => {
  vi.setSystemTime(`${day}T00:00:00Z`);
  register({ cron, timeZone: 'Europe/Paris' });
  serve();
  await pass(2 * HOUR);
  expect(dueTimes()).toEqual(timesInUtc);
});

test('an outage is ridden out, and a refusal is not repeated', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockReturnValue();
  api.workflows.mockRejectedValueOnce(new Error('no database'));
  api.start.mockRejectedValueOnce(new Error('no database'));
  api.start.mockRejectedValueOnce(new WorkflowError('too-large', 'The input is too large.'));
  register({ cron: '* * * * *' });
  serve();
  await pass(2 * MINUTE);
  expect(dueTimes()).toEqual(['00:01', '00:01', '00:02']);
  expect(warn).toHaveBeenLastCalledWith(
    expect.stringMatching(/'flow' for .*too large/),
    'SluiceWarning',
  );
});

test('a service starts one instance for a time, however many others ask for it', async () => {
  vi.useRealTimers();
  vi.useFakeTimers({ toFake: ['Date'], now: new Date('2026-01-01T00:30:00Z') });
  const service = await createWorkflowService({ database: ':memory:', actors: { echo: (x) => x } });
  onTestFinished(() => service.close());
  const schedules = [{ cron: '@hourly', input: 'tick' }];
  await service.register({ name: 'flow', vertices: { echo: { actor: 'echo' } }, schedules });
  vi.setSystemTime('2026-01-01T05:10:00Z');
  await Promise.all([1, 2, 3].map(() => firstValueFrom(runSchedules(service, NEVER, warningLog))));
  const { items } = await service.instances();
  expect(items).toHaveLength(1);
  expect(await service.wait(items[0].id)).toMatchObject({ status: 'succeeded', input: 'tick' });
});
