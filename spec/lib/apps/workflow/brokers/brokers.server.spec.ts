import { iterate, pull, run } from 'rx-sluice';
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { upTo } from '../../../../support/flow.js';
import { startProxy } from '../../../../support/servers/proxy.js';
import { consume, order, report, until, warnings } from './rig.js';
import { aliveReport, attemptReport, runOrder } from './samples.js';
import { SYSTEMS } from './systems.js';

const idsOf = (messages) => new Set(messages.map(({ jobId }) => jobId));

describe.each(SYSTEMS)('a broker on $system', ({ start, connect }) => {
  let server, name, client, broker;
  let names = 0;

  async function another(address = server, otherName = name) {
    const opened = await connect(address, otherName);
    onTestFinished(opened.close);
    return opened;
  }

  beforeAll(async () => (server = await start()));
  afterAll(() => server.stop());
  beforeEach(async () => {
    name = `test-${++names}`;
    client = await another();
    broker = client.broker({ claimAfterMs: 300 });
  });

  it('carries every kind of report unchanged, also one sent before any service ran', async () => {
    const odd = JSON.parse('{"__proto__":{"a":1},"text":"\\u0000\\ud800\\n€😀"}');
    const failure = { status: 'failed', error: 'no', stack: 'at', isFinal: true };
    const outcomes = [failure, { status: 'lost', error: 'gone' }, { status: 'stopped' }, undefined];
    const reports = [
      aliveReport('w', [{ jobId: '1', attempt: 2 }]),
      attemptReport('1', [odd, null], 0),
      ...outcomes.map((outcome) => ({ ...attemptReport('2'), outcome })),
      { kind: 'gone', worker: 'w' },
      { kind: 'tick' },
    ];
    await report(broker, reports);
    const service = consume(broker.reports());
    await service.sees(reports.length);
    expect(JSON.stringify(service.seen)).toBe(JSON.stringify(reports));
  });

  it('gives each worker its own orders, in order, and keeps names apart', async () => {
    const stranger = (await another(server, `${name}-2`)).broker();
    const inboxes = [broker.ordersFor('a'), broker.ordersFor('ab'), stranger.ordersFor('a')];
    const sources = await Promise.all(inboxes);
    const orders = upTo(200).map((n) => runOrder(`${n}`));
    const addressed = orders.map((order, n) => ({ worker: n % 2 ? 'ab' : 'a', order }));
    await run(pull([addressed]).pipe(broker.toWorkers()));
    await order(stranger, 'a', { kind: 'stop', jobId: 'x', attempt: 1 });
    const [a, ab, other] = sources.map((source) => consume(source));
    await Promise.all([a.sees(100), ab.sees(100), other.sees(1)]);
    expect(a.seen).toEqual(orders.filter((_, n) => n % 2 === 0));
    expect(ab.seen).toEqual(orders.filter((_, n) => n % 2 === 1));
    expect(other.seen).toEqual([{ kind: 'stop', jobId: 'x', attempt: 1 }]);
  });

  it('passes each batch on once, and acknowledges it only when all of it is stored', async () => {
    await Promise.all([broker.ordersFor('w'), report(broker, [{ kind: 'tick' }])]);
    const large = [{ worker: 'w', order: runOrder('1', 'x'.repeat(5_000_000)) }];
    const batches = [large, [], [{ worker: 'w', order: runOrder('2') }]];
    const [passed, storedAtAck] = [[], []];
    const ack = async () => storedAtAck.push(await client.stored());
    for await (const batch of iterate(pull(batches, { ack }).pipe(broker.toWorkers()))) {
      passed.push(batches.indexOf(batch));
    }
    expect(passed).toEqual([0, 1, 2]);
    expect(Math.min(...storedAtAck)).toBeGreaterThanOrEqual(1 + 10);
  });

  it('lets many start at once, and shares the reports among the services', async () => {
    const clients = await Promise.all(upTo(6).map(() => another()));
    const brokers = clients.map((each) => each.broker());
    const services = brokers.map((each) => consume(each.reports()));
    const startWorker = async (each, n) => {
      const worker = consume(await each.ordersFor(`w${n}`));
      await report(each, ...upTo(50).map((job) => [attemptReport(`${n}.${job}`)]));
      await order(each, `w${n}`, runOrder('1'));
      await worker.sees(1);
    };
    await Promise.all(brokers.map(startWorker));
    const seen = () => services.flatMap((service) => service.seen);
    await until(() => expect(idsOf(seen()).size).toBe(300));
    expect(seen()).toHaveLength(300);
    await Promise.all(services.map(({ handle }) => handle.drain()));
  });

  it('puts a large order together once, though two relays send it', async () => {
    const worker = consume(await broker.ordersFor('w'));
    const large = runOrder('join', '€😀x'.repeat(1_000_000));
    const second = (await another()).broker();
    await Promise.all([order(broker, 'w', large), order(second, 'w', runOrder('small'), large)]);
    await order(broker, 'w', runOrder('last'));
    await worker.sees(3);
    expect(worker.seen.map(({ jobId }) => jobId).sort()).toEqual(['join', 'last', 'small']);
    expect(worker.seen.some(({ input }) => input === large.input)).toBe(true);
  });

  it('carries events and a result of the largest default size', async () => {
    const largest = 'x'.repeat(1_000_000 - 2);
    await report(broker, [attemptReport('1', [largest, largest], largest)], [{ kind: 'tick' }]);
    const { seen } = consume(broker.reports());
    await until(() => expect(seen.at(-1)?.kind).toBe('tick'));
    const events = seen.flatMap(({ events = [] }) => events.map(({ payload }) => payload));
    expect([...events, seen.at(-2).outcome.result].map((text) => text === largest)).toEqual(
      Array(3).fill(true),
    );
  });

  it('sets aside what it cannot read, with a warning, and goes on', async () => {
    const warned = warnings();
    const worker = consume(await broker.ordersFor('w'));
    await report(broker, [attemptReport('before')]);
    const bad = ['a secret', '{"version":2}\n[]', '{"version":1}\n[{"kind":"attempt"}]'];
    for (const data of [...bad, Buffer.from([0xff])]) await client.plant(['reports'], data);
    await client.plant(['orders', 'w'], '{"version":1}\n[{"kind":"tick"}]');
    await Promise.all([
      report(broker, [attemptReport('after')]),
      order(broker, 'w', runOrder('1')),
    ]);
    const service = consume(broker.reports());
    await Promise.all([service.sees(2), worker.sees(1)]);
    expect([...idsOf(service.seen), ...idsOf(worker.seen)]).toEqual(['before', 'after', '1']);
    expect(await client.setAside()).toBe(5);
    expect(warned).toHaveLength(5);
    expect(warned.join()).toMatch(
      /format is version 2, and this release reads version 1\. It is set/,
    );
    expect(warned.join()).not.toContain('secret');
    await until(async () => expect(await client.stored()).toBe(0));
  });

  it('warns its log, if it is given one', async () => {
    const warned = warnings();
    const log = { debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn() };
    consume(await client.broker({ log }).ordersFor('w'));
    await client.plant(['orders', 'w'], 'no order');
    await until(() => expect(log.warn).toHaveBeenCalledWith(expect.stringMatching(/set aside/)));
    expect(warned).toEqual([]);
  });

  it("hands a dead service's reports to another", async () => {
    const proxy = await startProxy(server);
    const doomed = (await another(proxy)).broker({ claimAfterMs: 300 });
    const stuck = consume(doomed.reports(), () => new Promise(() => undefined));
    await report(broker, ...upTo(5).map((n) => [attemptReport(`${n}`)]));
    await stuck.sees(1);
    await proxy.stop();
    const heir = consume(broker.reports());
    await until(() => expect(idsOf(heir.seen).size).toBe(5));
  });

  it('keeps what is unfinished, and removes the rest and a forgotten inbox', async () => {
    const [, kept] = await Promise.all([broker.ordersFor('gone'), broker.ordersFor('kept')]);
    for (const worker of ['kept', 'gone', 'kept', 'gone'])
      await order(broker, worker, runOrder('1'));
    await report(broker, [attemptReport('quick')]);
    let finish;
    const finished = new Promise((resolve) => (finish = resolve));
    const service = consume(broker.reports(), ([{ jobId }]) => jobId === 'slow' && finished);
    await service.sees(1);
    await report(broker, [attemptReport('slow')]);
    await Promise.all([broker.forget('gone'), broker.forget('gone'), broker.forget('unknown')]);
    expect(await client.inboxes()).toEqual(['kept']);
    await until(async () => expect(await client.stored()).toBe(3));
    finish();
    await consume(kept).sees(2);
    await until(async () => expect(await client.stored()).toBe(0));
  });

  it('still reaches a worker that was forgotten while it lived', async () => {
    const worker = consume(await broker.ordersFor('w'));
    await order(broker, 'w', runOrder('1'));
    await worker.sees(1);
    await broker.forget('w');
    await order(broker, 'w', runOrder('2'));
    await until(() => expect(idsOf(worker.seen)).toContain('2'));
  });

  it('rides out a restart that loses its data, and then one that keeps it', async () => {
    const [service, worker] = [consume(broker.reports()), consume(await broker.ordersFor('w'))];
    async function exchange(id) {
      await Promise.all([report(broker, [attemptReport(id)]), order(broker, 'w', runOrder(id))]);
      const isSeen = ({ seen }) => idsOf(seen).has(id);
      await until(() => expect([service, worker].map(isSeen)).toEqual([true, true]));
    }
    await exchange('before');
    await until(async () => expect(await client.stored()).toBe(0));
    await server.restartEmpty();
    await until(client.ping);
    await exchange('after');
    await server.kill();
    await Promise.all([exchange('meanwhile'), server.start()]);
    await Promise.all([service.handle.drain(), worker.handle.drain()]);
  });

  it('refuses bad options and worker ids', async () => {
    expect(() => client.broker({ name: 'a.b' })).toThrow(/name takes 1 to 200 letters.* 'a\.b'/);
    expect(() => client.broker({ claimAfterMs: 0 })).toThrow(/claimAfterMs takes milliseconds/);
    await expect(broker.ordersFor('*')).rejects.toThrow("a worker's id takes");
    await expect(broker.forget('>')).rejects.toThrow("a worker's id takes");
    await expect(order(broker, 'a b', runOrder('1'))).rejects.toThrow("a worker's id takes");
  });
});
