import { connect } from 'mqtt';
import { readMqtt, toMqtt } from 'rx-sluice/mqtt';
import { describe, expect, test, vi } from 'vitest';
import { Drops } from '../../../../lib/systems/mqtt/drops.js';
import { filterRule, matcherOf, topicRule } from '../../../../lib/systems/mqtt/topics.js';
import { BrokerWindow } from '../../../../lib/systems/mqtt/window.js';

const topic = { topic: 'a' };

/** It never connects, whatever its options come to say. */
function clientWith(options = {}) {
  const client = connect('mqtt://127.0.0.1', { clientId: 'a', clean: false, manualConnect: true });
  Object.assign(client.options, options);
  return client;
}

describe('a client that would lose messages is refused with the cure', () => {
  test.each([
    [{ clean: true }, '{ clean: false }'],
    [{ clientId: 'mqttjs_1a2b3c4d' }, "{ clientId: '…' }"],
    [{ manualConnect: undefined }, '{ manualConnect: true }'],
    [{ protocolVersion: 5 }, '{ properties: { sessionExpiryInterval: 0xffffffff } }'],
    [{ clean: true, keepalive: 0 }, '{ clean: false, keepalive: 60 }'],
  ])('by readMqtt: %j', (options, cure) => {
    expect(() => readMqtt(clientWith(options), topic)).toThrow(`Make it with ${cure}.`);
  });

  test('by readMqtt, if it has been connected', () => {
    const client = Object.assign(clientWith(), { stream: {} });
    expect(() => readMqtt(client, topic)).toThrow('Leave connect() to readMqtt');
  });

  test('by toMqtt', () => {
    expect(() => toMqtt(clientWith({ reconnectPeriod: 0 }), topic)).toThrow(
      'reconnectPeriod: 1000',
    );
    expect(() => toMqtt(clientWith(), topic)).toThrow('{ protocolVersion: 5 }, or set allowDrops');
    const properties = () => ({ contentType: 'a' });
    expect(() => toMqtt(clientWith(), { ...topic, properties })).toThrow('protocolVersion: 5');
  });

  test('by either, if the other has it', () => {
    const [reader, writer] = [clientWith(), clientWith()];
    readMqtt(reader, topic);
    toMqtt(writer, { ...topic, allowDrops: true });
    expect(() => toMqtt(reader, topic)).toThrow('this client is used by readMqtt');
    expect(() => readMqtt(writer, topic)).toThrow('this client is used by toMqtt');
  });
});

test.each([
  ['a/b', true, true],
  ['/é 😀/', true, true],
  ['a/+/#', false, true],
  ['$SYS/a', false, true],
  ['', false, false],
  ['a+', false, false],
  ['#/a', false, false],
  ['a\u0000', false, false],
  ['a\ud800', false, false],
  ['a\uffff', false, false],
])('%j is a topic: %s, and a filter: %s', (text, isTopic, isFilter) => {
  expect([topicRule.accepts(text), filterRule.accepts(text)]).toEqual([isTopic, isFilter]);
});

test.each([
  ['a/#', ['a', 'a/', 'a/b', 'a/b/c']],
  ['a/+', ['a/', 'a/b']],
  ['a/+/#', ['a/', 'a/b', 'a/b/c']],
  ['$share/group/+', ['a', 'ab']],
])('the filter %s takes %j', (filter, taken) => {
  expect(['a', 'ab', 'a/', 'a/b', 'a/b/c', 'b/a'].filter(matcherOf([filter]))).toEqual(taken);
});

test("a broker's own window is learnt after one silence, and unlearnt when it sends more", () => {
  vi.useFakeTimers();
  const window = new BrokerWindow(1000);
  const fullAfter = (count) =>
    Array.from({ length: count }, () => (window.noteArrival(), window.isFull));
  expect(fullAfter(3)).toEqual([false, false, false]);
  vi.advanceTimersByTime(1000);
  expect(window.isFull).toBe(true);
  window.noteAcknowledged(3);
  expect(fullAfter(4)).toEqual([false, false, true, true]);
  window.noteAcknowledged(4);
  expect(fullAfter(4)).toEqual([false, false, false, true]);
});

describe('a step in the packet ids', () => {
  const ids = (from, to, isRepeat = false) =>
    Array.from({ length: to - from + 1 }, (_, at) => [from + at, isRepeat]);

  test.each([
    ['after a long run is a drop', [ids(1, 600), ids(611, 620)], 10],
    ['at their end is none', [ids(65_000, 65_535), ids(1, 5)], 0],
    ['after a short run is none', [ids(1, 60), ids(611, 620)], 0],
    ['is none if the broker reuses them', [ids(1, 700), ids(1, 600), ids(701, 710)], 0],
    ['after the repeated messages is none', [ids(1, 600, true), ids(9000, 9010)], 0],
  ])('%s', (_, runs, dropped) => {
    const drops = new Drops();
    const counts = runs.flat().map(([id, isRepeat]) => drops.before(id, isRepeat));
    expect(counts.reduce((a, b) => a + b)).toBe(dropped);
  });
});
