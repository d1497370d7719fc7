import { spawnSync } from 'node:child_process';
import { PassThrough, Writable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { generate, OptionError, pull, shard, start } from 'rx-sluice';
import { serveMonitor } from 'rx-sluice/monitor';
import { NEVER } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { Board } from '../../../../lib/apps/monitor/model/board.js';
import { Events } from '../../../../lib/apps/monitor/events.js';
import {
  ask,
  framesOf,
  frameWhere,
  monitored,
  orderedRun,
  post,
  slowRun,
  started,
} from './support.js';

const namesIn = ({ runs }) => runs.map(({ name }) => name);

describe('the event stream', () => {
  it('has every run once, under a name of its own, also those added later', async () => {
    const first = slowRun();
    const monitor = await monitored([first, slowRun()]);
    monitor.add([first, slowRun('refunds')]);
    expect(namesIn(await frameWhere(monitor))).toEqual(['orders', 'orders#2', 'refunds']);
  });

  it('keeps the live runs and the latest 20 that have ended', async () => {
    const monitor = await monitored(slowRun('live'));
    for (let nth = 0; nth < 25; nth++) {
      const handle = start(pull([1]), { name: `short ${nth}` });
      monitor.add(handle);
      await handle.done;
    }
    monitor.add(slowRun('last'));
    const kept = Array.from({ length: 20 }, (_, at) => `short ${at + 5}`);
    expect(namesIn(await frameWhere(monitor))).toEqual(['live', ...kept, 'last']);
  });

  it('gives a key as text, even a bigint', async () => {
    const hot = shard(
      () => 7n,
      () => setTimeout(10),
      { concurrency: 8 },
    );
    const monitor = await monitored(started(generate((n) => n).pipe(hot)));
    const { runs } = await frameWhere(monitor, ({ runs }) => runs[0].diagnosis.cause === 'hot-key');
    expect(runs[0].diagnosis.key).toBe('7');
  });

  it('ends with the final figures when the monitor closes, and frees the port', async () => {
    const handle = slowRun();
    const monitor = await monitored(handle);
    const frames = [];
    for await (const frame of framesOf(monitor)) {
      if (frames.push(frame) === 1) void handle.drain().then(monitor.close);
    }
    expect(frames.at(-1)).toMatchObject({ isLast: true, runs: [{ state: 'done' }] });
    await monitor.close();
    expect((await monitored([], { port: Number(new URL(monitor.url).port) })).url).toBe(
      monitor.url,
    );
  });

  it('gives a slow viewer only the latest figures, and does not hold up a quick one', async () => {
    vi.useFakeTimers();
    const events = new Events(new Board('test', started(NEVER), undefined));
    const view = (delayMs) => {
      const times = [];
      const viewer = new Writable({
        write(line, _, done) {
          times.push(JSON.parse(line).runs[0].elapsedMs);
          globalThis.setTimeout(done, delayMs);
        },
      });
      return { times, viewer, sent: events.sendTo(viewer) };
    };
    const [slow, quick] = [view(4900), view(1)];
    await vi.advanceTimersByTimeAsync(10_000);
    expect(quick.times).toHaveLength(21);
    expect(slow.times).toHaveLength(3);
    expect(slow.times[2]).toBeGreaterThanOrEqual(9000);

    for (const { viewer } of [slow, quick]) viewer.destroy();
    await Promise.all([slow.sent, quick.sent]);
  });

  it('skips the figures of the first moments after tuning', async () => {
    vi.useFakeTimers();
    const events = new Events(new Board('test', started(NEVER), undefined));
    const viewer = new PassThrough({ encoding: 'utf8' });
    void events.sendTo(viewer);
    await vi.advanceTimersByTimeAsync(490);
    events.rest();
    await vi.advanceTimersByTimeAsync(600);
    expect(viewer.read().match(/(?<="elapsedMs":)\d+/g)).toEqual(['0', '1000']);
    viewer.destroy();
  });

  it('takes no figures while nobody looks', async () => {
    vi.useFakeTimers();
    const handle = { ...started(NEVER) };
    const events = new Events(new Board('test', handle, undefined));
    const viewer = new Writable({ write: (_line, _encoding, done) => done() });
    const sent = events.sendTo(viewer);
    await vi.advanceTimersByTimeAsync(1000);
    viewer.destroy();
    await sent;
    const stats = vi.spyOn(handle, 'stats');
    await vi.advanceTimersByTimeAsync(10_000);
    expect(stats).not.toHaveBeenCalled();
  });

  it('gives a page one line and no stream once there are three', async () => {
    const monitor = await monitored(slowRun());
    const viewers = Array.from({ length: 3 }, () => framesOf(monitor));
    await Promise.all(viewers.map((frames) => frames.next()));
    const { headers, body } = await ask(monitor, 'events', { headers: { 'sluice-poll': 'yes' } });
    expect([headers['sluice-poll'], namesIn(JSON.parse(body))]).toEqual(['yes', ['orders']]);
    await Promise.all(viewers.map((frames) => frames.return()));
  });

  it('turns away the 101st viewer', async () => {
    const monitor = await monitored([]);
    const viewers = Array.from({ length: 100 }, () => framesOf(monitor));
    await Promise.all(viewers.map((frames) => frames.next()));
    expect((await ask(monitor, 'events')).status).toBe(503);
    await Promise.all(viewers.map((frames) => frames.return()));
  });
});

describe('the controls', () => {
  it('tune, pause, resume and drain the run that is named, and no other', async () => {
    const [other, handle] = [slowRun(), slowRun()];
    const monitor = await monitored([other, handle]);
    await post(monitor, 'tune', { run: 2, stage: 'slow', settings: { concurrency: 9 } });
    expect([other, handle].map((each) => each.stats().stages[2].concurrency)).toEqual([2, 9]);
    for (const [path, state] of [
      ['pause', 'paused'],
      ['resume', 'running'],
      ['drain', 'draining'],
    ]) {
      expect(JSON.parse((await post(monitor, path, { run: 2 })).body)).toEqual({ state });
    }
    expect([(await handle.done).state, other.stats().state]).toEqual(['done', 'running']);
    expect((await post(monitor, 'pause', { run: 2 })).status).toBe(409);
  });

  it('offer and take no slots that would break an order', async () => {
    const handle = orderedRun();
    const monitor = await monitored(handle);
    const answer = await post(monitor, 'tune', {
      run: 1,
      stage: 'upsert',
      settings: { concurrency: 2 },
    });
    expect(answer).toMatchObject({ status: 409, body: expect.stringContaining('with a key') });
    const { runs } = await frameWhere(monitor);
    expect(runs[0].stages.at(-1)).toMatchObject({ concurrency: 1, keepsOrder: true });
    expect(runs[0].stages.at(-1).settings).toEqual({});
  });

  it.each([
    [{ run: 1, name: 'refunds', stage: 'slow', settings: {} }, 409, 'That run is gone'],
    [{ run: 1, stage: 'slo', settings: {} }, 400, "there is no stage 'slo'"],
    [{ run: 1, stage: 'slow', settings: { concurrency: 0 } }, 400, 'concurrency takes a whole'],
    [{ run: 1, stage: 'slow' }, 400, 'takes an object'],
    [{ run: 2 }, 404, 'There is no such run'],
    ['null', 404, 'There is no such run'],
    ['{"run":', 400, 'Bad JSON at line 1'],
    [{ stage: 'x'.repeat(20_000) }, 413, 'over 16384 bytes'],
  ])('refuse bad order %#', async (order, status, message) => {
    const answer = await post(await monitored(slowRun()), 'tune', order);
    expect(answer).toMatchObject({ status, body: expect.stringContaining(message) });
  });
});

describe('serveMonitor', () => {
  it.each([
    [NEVER, {}, 'runs takes the handle that start() gives'],
    [[null], {}, 'runs takes the handle that start() gives'],
    [[], { port: 70_000 }, 'port takes a whole number'],
    [[], { scheduler: {} }, 'scheduler takes what createScheduler() gives'],
  ])('refuses bad argument %#', async (runs, options, message) => {
    const error = await serveMonitor(runs, options).catch((error) => error);
    expect(error).toBeInstanceOf(OptionError);
    expect(error.message).toContain(message);
  });

  it('refuses the 1,001st run', async () => {
    const handle = started(NEVER);
    const monitor = await monitored(Array.from({ length: 1000 }, () => ({ ...handle })));
    expect(() => monitor.add(handle)).toThrow('at most 1000 runs');
  });

  it('does not hide the failure of a run that nobody awaits', () => {
    const program = `
      import { start } from 'rx-sluice';
      import { serveMonitor } from 'rx-sluice/monitor';
      import { Subject } from 'rxjs';
      const input = new Subject();
      const monitor = await serveMonitor(start(input));
      input.error(new Error('It broke.'));
      await monitor.close();`;
    const { status, stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', program]);
    expect([status, String(stderr)]).toEqual([1, expect.stringContaining('It broke.')]);
  });
});
