import fc from 'fast-check';
import { createWorkflowWorker } from 'rx-sluice/workflow';
import { describe, expect, test, vi } from 'vitest';
import { after, deferred, never, throwing, upTo } from '../../../../support/flow.js';
import { elapse } from '../../../../support/virtual-time.js';
import { ACTORS, rig, runOrder, stopOrder, untilAborted } from './rig.js';

const STOPPED = { status: 'stopped' };
const nextTurn = () => new Promise((resolve) => setImmediate(resolve));
const beatsIn = (reports) => reports.filter(({ kind }) => kind === 'alive');

/** Says that it has begun, and waits for its signal. */
const wait = (input, context) => Promise.all([untilAborted(input, context), context.emit('began')]);

describe('orders', () => {
  test('however orders repeat and overtake, an attempt runs at most once and ends once', async () => {
    const order = fc.record({ job: fc.nat(7), isStop: fc.boolean(), turns: fc.nat(3) });
    const batches = fc.array(fc.array(order, { maxLength: 4 }), { maxLength: 10 });
    await fc.assert(
      fc.asyncProperty(batches, fc.integer({ min: 1, max: 3 }), async (plan, concurrency) => {
        const began = [];
        let [running, most] = [0, 0];
        const actor = async (turns, { jobId }) => {
          began.push(jobId);
          most = Math.max(most, ++running);
          for (let turn = 0; turn < turns; turn++) await nextTurn();
          running--;
        };
        const { worker, send, outcomeOf, of } = await rig({ actors: { actor }, concurrency });
        const toOrder = ({ job, isStop, turns }) =>
          isStop ? stopOrder(`${job}`) : runOrder(`${job}`, 'actor', { input: turns });
        const sent = plan.map((batch) => batch.map(toOrder));
        for (const batch of sent) await nextTurn(send(...batch));
        const jobs = new Set(sent.flat().map(({ jobId }) => jobId));
        await Promise.all([...jobs].map(outcomeOf));
        await worker.close();

        expect(most).toBeLessThanOrEqual(concurrency);
        expect(new Set(began).size).toBe(began.length);
        for (const job of jobs) {
          const kinds = sent.flat().flatMap(({ jobId, kind }) => (jobId === job ? kind : []));
          expect(of(job)).toHaveLength(1);
          if (kinds[0] === 'stop') expect(began).not.toContain(job);
          if (!kinds.includes('stop')) expect(of(job)[0].outcome.status).toBe('succeeded');
        }
      }),
    );
  });

  test('a repeat of an attempt that has ended is ignored, but the next attempt runs', async () => {
    const actor = vi.fn();
    const { run, send, until } = await rig({ actors: { actor } });
    await run(runOrder('a', 'actor'));
    await run(runOrder('b', 'actor'));
    send(runOrder('a', 'actor'), runOrder('a', 'actor', { attempt: 2 }));
    await until((report) => report.attempt === 2);
    expect(actor).toHaveBeenCalledTimes(3);
  });

  test('with every slot full, orders are acknowledged and stops are obeyed', async () => {
    const { send, firstPayloadOf, outcomeOf, acked } = await rig({
      actors: { wait },
      concurrency: 1,
    });
    for (const job of upTo(200)) send(runOrder(`${job}`, 'wait'));
    await firstPayloadOf('0');
    send(stopOrder('199'));
    expect(await outcomeOf('199')).toEqual(STOPPED);
    expect(acked).toHaveLength(201);
    send(stopOrder('0'));
    expect(await outcomeOf('0')).toEqual(STOPPED);
    await firstPayloadOf('1');
  });

  test('a long job holds up no other', async () => {
    const { send, run } = await rig({ actors: { wait, quick: () => 1 }, concurrency: 2 });
    send(runOrder('long', 'wait'));
    for (const job of upTo(50)) expect((await run(runOrder(`${job}`, 'quick'))).result).toBe(1);
  });

  test('jobs that end in one turn are reported in one batch', async () => {
    const write = vi.fn();
    const { send, outcomeOf } = await rig({ actors: { quick: () => 1 } }, write);
    send(...upTo(8).map((job) => runOrder(`${job}`, 'quick')));
    await outcomeOf('7');
    expect(write.mock.lastCall[0].filter(({ outcome }) => outcome)).toHaveLength(8);
  });
});

describe('beats', () => {
  test('they carry the offer, and list an attempt until its last report', async () => {
    vi.useFakeTimers();
    const resources = { cpu: '1500m', memory: '1Ki', gpu: 2 };
    const actors = { slow: () => after(150) };
    const { worker, send, reports } = await rig({ actors, resources, beatMs: 100 });
    send(runOrder('a', 'slow'));
    await vi.advanceTimersByTimeAsync(250);
    const offer = {
      ...{ executors: ['in-process'], actors: ['slow'], hasJobFiles: false, concurrency: 64 },
      resources: { milliCpu: 1500, memoryBytes: 1024, gpu: 2 },
    };
    const alive = { kind: 'alive', worker: 'w', offer, isClosing: false };
    expect(beatsIn(reports)).toEqual([
      { ...alive, beat: 1, holding: [] },
      { ...alive, beat: 2, holding: [{ jobId: 'a', attempt: 1 }] },
      { ...alive, beat: 3, holding: [] },
    ]);
    await elapse(worker.close());
  });

  test('they do not pile up in an outage', async () => {
    vi.useFakeTimers();
    const outage = deferred();
    const { worker, reports } = await rig({ actors: {}, beatMs: 100 }, () => outage.promise);
    await vi.advanceTimersByTimeAsync(10_010);
    outage.resolve();
    await vi.advanceTimersByTimeAsync(50);
    expect(beatsIn(reports)).toHaveLength(1);
    await elapse(worker.close());
  });
});

describe('close', () => {
  test('says so, gives back running and waiting jobs, and is gone with no timer left', async () => {
    vi.useFakeTimers();
    const { worker, send, reports } = await rig({ actors: { never }, concurrency: 1 });
    send(runOrder('running', 'never', { timeoutMs: 60_000 }), runOrder('waiting', 'never'));
    await vi.advanceTimersByTimeAsync(50);
    await elapse(worker.close());
    expect(reports.slice(1)).toMatchObject([
      { kind: 'alive', isClosing: true },
      { jobId: 'waiting', outcome: STOPPED },
      { kind: 'alive', holding: [{ jobId: 'running' }] },
      { jobId: 'running', outcome: STOPPED },
      { kind: 'gone', worker: 'w' },
    ]);
    expect(vi.getTimerCount()).toBe(0);
  });

  test('with timeoutMs it lets jobs finish, obeys stops, and takes nothing new', async () => {
    vi.useFakeTimers();
    const actors = { slow: () => after(500), wait: untilAborted };
    const { worker, send, reports } = await rig({ actors });
    send(runOrder('slow', 'slow'), runOrder('endless', 'wait'), runOrder('unwanted', 'wait'));
    await vi.advanceTimersByTimeAsync(50);
    const closed = worker.close({ timeoutMs: 1000 });
    await vi.advanceTimersByTimeAsync(50);
    send(runOrder('late', 'slow'), stopOrder('unwanted'));
    await elapse(closed);
    const ends = reports.flatMap(({ jobId, outcome }) =>
      outcome ? `${jobId} ${outcome.status}` : [],
    );
    expect(ends).toEqual(['late stopped', 'unwanted stopped', 'slow succeeded', 'endless stopped']);
  });

  test('a second call cuts the wait short, also when the worker is paused', async () => {
    const { worker, send, firstPayloadOf, outcomeOf } = await rig({ actors: { wait } });
    send(runOrder('a', 'wait'));
    await firstPayloadOf('a');
    for (const run of worker.runs) run.pause();
    expect(worker.close({ timeoutMs: 3_600_000 })).toBe(worker.done);
    await worker.close();
    expect(await outcomeOf('a')).toEqual(STOPPED);
  });

  test('it gives up on services that cannot be reached', async () => {
    vi.useFakeTimers();
    const { worker, send } = await rig({ actors: { wait } }, never);
    send(runOrder('a', 'wait'));
    await vi.advanceTimersByTimeAsync(50);
    await expect(elapse(worker.close())).rejects.toThrow('could not reach the services within');
    expect(vi.getTimerCount()).toBe(0);
  });

  test('when its orders fail, it gives its jobs back and done rejects', async () => {
    const { worker, send, firstPayloadOf, breakOrders, reports } = await rig({ actors: { wait } });
    send(runOrder('a', 'wait'));
    await firstPayloadOf('a');
    breakOrders(new Error('No stream.'));
    await expect(worker.done).rejects.toThrow('No stream.');
    expect(reports.slice(-2)).toMatchObject([{ outcome: STOPPED }, { kind: 'gone' }]);
  });

  test('when its reports fail, it aborts its jobs and done rejects', async () => {
    const actor = vi.fn(wait);
    const write = (batch) => batch.some(({ jobId }) => jobId) && throwing(new Error('Denied.'))();
    const { worker, send } = await rig({ actors: { actor } }, write);
    send(runOrder('a', 'actor'));
    await expect(worker.done).rejects.toThrow('Denied.');
    expect(actor.mock.lastCall[1].signal.aborted).toBe(true);
  });
});

describe('options', () => {
  const broker = { ordersFor: vi.fn() };

  test.each([
    [{ actors: {} }, 'broker takes what natsBroker() or redisBroker() gives, but got undefined.'],
    [{ broker: 'nats://user:secret@host', actors: {} }, 'but got a string.'],
    [{ broker }, 'give it actors or a jobsDir'],
    [{ broker, actors: { a: 1 } }, 'actors takes an object of functions'],
    [{ broker, actors: {}, resources: { memory: '1GB' } }, 'resources.memory takes bytes'],
    [{ broker, actors: {}, concurrency: 0 }, 'concurrency takes a whole number from 1'],
    [{ broker, jobsDir: 'no-such-folder' }, 'no-such-folder is no folder.'],
    [{ broker, actors: 'no-such-module.js' }, 'no-such-module.js could not be loaded'],
  ])('%j is refused', async (options, message) => {
    await expect(createWorkflowWorker(options)).rejects.toThrow(message);
  });

  test('a module brings subprocesses, and what is not stated is the machine’s', async () => {
    const { offer } = (await rig({ actors: ACTORS, resources: { gpu: 3 } })).worker;
    expect(offer.executors).toEqual(['in-process', 'subprocess']);
    expect(offer.actors).toContain('echo');
    expect(offer.resources.gpu).toBe(3);
    expect(Math.min(offer.resources.milliCpu, offer.resources.memoryBytes)).toBeGreaterThan(0);
  });
});
