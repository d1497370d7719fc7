import { resourcesRule } from '../../../../../lib/apps/workflow/definition/amounts.js';
import { checkArgument } from '../../../../../lib/base/options.js';
import { describe, expect, test } from 'vitest';
import { amountsOf } from '../../../../../lib/apps/workflow/definition/amounts.js';
import { planOf } from '../../../../../lib/apps/workflow/definition/plan-of.js';
import { graph, mistakesIn, single } from './support.js';

const joinsOf = (...arrows) =>
  planOf(graph(...arrows)).joins.map((join) => ({ ...join, awaits: [...join.awaits].join('') }));
const chain = (length) => Array.from({ length: length - 1 }, (_, i) => `v${i}>v${i + 1}`);

describe('a plan', () => {
  test('has the root, and each vertex with its triggers and joins', () => {
    const { root, vertices, joins } = planOf(graph('b>c@a', 'a>b'));
    expect([...vertices.keys()]).toEqual(['a', 'b', 'c']);
    expect(root).toMatchObject({ name: 'a', joins, triggers: [{ index: 1, join: undefined }] });
    expect(vertices.get('b').triggers).toMatchObject([{ index: 0, to: 'c', join: joins[0] }]);
  });

  test.each([
    [{ actor: 'x' }, 'in-process'],
    [{ job: 'x', image: 'i' }, 'kubernetes'],
    [{ actor: 'x', image: 'i', executor: 'subprocess' }, 'subprocess'],
  ])('runs %j on %s', (vertex, executor) => {
    expect(planOf(single(vertex)).root.executor).toBe(executor);
  });

  test('makes one join of the triggers with one scope and target, and awaits no side branch', () => {
    expect(joinsOf('r>a', 'a>b', 'a>c', 'a>s', 'b>j@a', 'c>j@a', 'c>j@a')).toEqual([
      { index: 0, scope: 'a', to: 'j', from: ['b', 'c'], awaits: 'abc' },
    ]);
  });

  test('awaits an inner join by its own job', () => {
    expect(joinsOf('r>a', 'a>b', 'b>i@a', 'i>o@r').map(({ awaits }) => awaits)).toEqual([
      'ab',
      'rai',
    ]);
  });

  test.each([
    ['n > `1`', { n: 2 }, true],
    ['n > `1`', { n: 1 }, false],
    ['n', { n: 0 }, true],
    ['@', 0, true],
    ...[null, false, '', [], {}].map((payload) => ['@', payload, false]),
    ['constructor', {}, false],
    ['n', null, false],
  ])('when %s on %j is %s', (when, payload, expected) => {
    const definition = graph('a>b');
    definition.triggers[0].when = when;
    expect(planOf(definition).root.triggers[0].accepts(payload)).toBe(expected);
  });
});

describe('resources', () => {
  test.each([
    [undefined, [0, 0, 0]],
    [{ cpu: '500m', memory: '512Mi', gpu: 2 }, [500, 2 ** 29, 2]],
    [{ cpu: 2.007, memory: '1.1G' }, [2007, 1.1e9, 0]],
    [{ cpu: '0.0001', memory: '129e6' }, [1, 129e6, 0]],
    [{ cpu: '2', memory: '1Pi' }, [2000, 2 ** 50, 0]],
  ])('%j come to %j', (resources, [milliCpu, memoryBytes, gpu]) => {
    expect(amountsOf(resources)).toEqual({ milliCpu, memoryBytes, gpu });
  });

  test.each([
    ...[-1, -0.0001, '', '1Gi', '1,5', 1e7].map((cpu) => ({ cpu })),
    ...['512m', '512MB', '1 Gi', '2Pi', '0x10'].map((memory) => ({ memory })),
    { gpu: 0.5 },
  ])('%j are refused', (resources) => {
    const words = `resources.${Object.keys(resources)[0]} takes`;
    expect(() => checkArgument('worker', 'resources', resources, resourcesRule)).toThrow(words);
    expect(mistakesIn(single({ actor: 'x', resources }))).toEqual([expect.stringContaining(words)]);
  });
});

describe('a graph is refused by name', () => {
  test.each([
    [['r>a', 'a>b', 'b>c', 'c>a', 'c>d'], "The triggers form a cycle: 'a' → 'b' → 'c' → 'a'."],
    [['a>a'], "The triggers form a cycle: 'a' → 'a'."],
    [['a>b', 'b>a@a'], "The triggers form a cycle: 'a' → 'b' → 'a'."],
    [['a>c', 'b>c'], "A workflow has one root vertex, but no trigger leads to 'a' or 'b'."],
    [['a>b@zzz'], "triggers[0].join: there is no vertex 'zzz'. There are: a, b."],
    [
      ['r>a', 'r>b', 'a>j@b'],
      "triggers[2].join: no job of 'a' descends from a job of 'b'. It can be joined at 'r' or 'a'.",
    ],
    [
      ['r>a', 'a>j@r', 'j>k@a'],
      "triggers[2].join: no job of 'j' descends from a job of 'a'. It can be joined at 'r' or 'j'.",
    ],
  ])('%j', (arrows, mistake) => {
    expect(mistakesIn(graph(...arrows))).toEqual([mistake]);
  });

  test('with each of its cycles', () => {
    expect(mistakesIn(graph('r>a', 'a>a', 'r>b', 'b>b'))).toHaveLength(2);
  });

  test.each(['__proto__', 'constructor', 'a b', 'a/b', '..', 'a\0', 'x'.repeat(101)])(
    'with a vertex %j',
    (name) => {
      expect(mistakesIn(graph(`r>${name}`))).toEqual([
        expect.stringContaining('A vertex cannot be named'),
      ]);
    },
  );

  test('but not for names in any script', () => {
    expect(mistakesIn(graph('2nd_step.a>größe', 'größe>集計'))).toEqual([]);
  });
});

describe('a mistake of form', () => {
  const scheduled = (schedule) => single({ actor: 'x' }, { schedules: [schedule] });
  const guarded = (when) => ({
    ...graph('a>b'),
    triggers: [{ from: 'a', on: 'x', to: 'b', when }],
  });

  test.each([
    [undefined, 'A workflow is a map'],
    ['flow.yaml', 'and not its name'],
    [{ name: 'flow' }, 'vertices is missing.'],
    [{ name: 'flow', vertices: {} }, 'needs at least one vertex'],
    [{ ...graph('a>b'), name: 'my flow' }, 'name takes up to 100 letters'],
    [{ ...graph('a>b'), triggers: undefined, trigers: [] }, "Did you mean 'triggers'?"],
    [{ ...graph('a>b'), triggers: [null] }, 'triggers[0] takes a map, but got nothing.'],
    [single({}), "vertices.a needs an 'actor' or a 'job'."],
    [single({ acter: 'x' }), "vertices.a has no key 'acter'. Did you mean 'actor'?"],
    [single(JSON.parse('{"actor":"x","__proto__":1}')), "has no key '__proto__'"],
    [single({ actor: 'x', job: 'y' }), 'but not both'],
    [single({ actor: 'x\0' }), 'one line of text'],
    [single({ actor: () => 1 }), "a function at 'vertices.a.actor'"],
    [single({ actor: 'x', executor: 'kubernetes' }), "needs an 'image'"],
    [single({ actor: 'x', executor: 'sub-process' }), "Did you mean 'subprocess'?"],
    [single({ actor: 'x', timeoutMs: '30s' }), 'Write plain digits'],
    [single({ actor: 'x', timeoutMs: 2 ** 31 }), 'takes at most 2,147,483,647'],
    [single({ actor: 'x', retry: { attempts: 0 } }), 'retry.attempts takes at least 1.'],
    [guarded('n > 5'), 'A number needs backticks'],
    [guarded('lenght(n)'), "Did you mean 'length'?"],
    [guarded(''), 'triggers[0].when is not a valid JMESPath expression. It is empty.'],
    [guarded('('.repeat(5000)), 'It nests more than 200'],
    [scheduled({ cron: '* * *' }), 'It takes five fields'],
    [scheduled({ cron: '2030-01-01T00:00:00' }), 'It takes five fields'],
    [scheduled({ cron: '61 * * * *' }), 'schedules[0].cron is not a valid cron expression.'],
    [scheduled({ cron: '0 0 30 2 *' }), 'No date matches it.'],
    [scheduled({ cron: '@daily', timeZone: 'Paris' }), 'timeZone takes an IANA time zone'],
    [scheduled({ cron: '@daily', timezone: 'UTC' }), "Did you mean 'timeZone'?"],
  ])('is named once: %#', (definition, words) => {
    expect(mistakesIn(definition)).toEqual([expect.stringContaining(words)]);
  });
});

describe('limits', () => {
  test('a chain of 1,000 vertices with 1,000 joins and 10,000 triggers is planned', () => {
    const joins = Array.from({ length: 9000 }, (_, i) => `v${i % 999}>v${(i % 999) + 1}@v0`);
    const plan = planOf(graph(...chain(1000), ...joins, 'v998>v999@v1'));
    expect(plan.joins).toHaveLength(1000);
    expect(plan.joins.at(-1).awaits.size).toBe(998);
  });

  test.each([
    [chain(1001), 'There are 1,001 vertices, and the limit is 1,000.'],
    [Array(10_001).fill('a>b'), 'There are 10,001 triggers, and the limit is 10,000.'],
    [
      [...chain(502), ...chain(502).flatMap((arrow, i) => [`${arrow}@v0`, `${arrow}@v${i}`])],
      'There are 1,001 joins, and the limit is 1,000.',
    ],
  ])('one more is refused: %#', (arrows, mistake) => {
    expect(mistakesIn(graph(...arrows))[0]).toBe(mistake);
  });

  test('joins that double the jobs at each step are refused', () => {
    const diamond = (_, i) =>
      [`a${i}`, `b${i}`].flatMap((side) => [`v${i}>${side}@v${i}`, `${side}>v${i + 1}@${side}`]);
    expect(mistakesIn(graph(...Array.from({ length: 40 }, diamond).flat()))).toEqual([
      expect.stringContaining("Each job of 'v28' would bring over 10,000 jobs"),
    ]);
  });

  test('a refusal stays short', () => {
    expect(mistakesIn(graph(...chain(1000), 'v999>v0'))[0]).toMatch(/'v19' → 981 more\.$/);
    const lines = mistakesIn(graph(...chain(1000).map((arrow) => `${arrow}@nowhere`)));
    expect(lines.slice(100)).toEqual(['…and 899 more.']);
  });
});

test('a wrong value is quoted, whatever its vertex is called', () => {
  const vertices = { refreshToken: { actor: 'a', timeoutMs: 'soon' } };
  expect(() => planOf({ name: 'a', vertices })).toThrow("takes a number, but got 'soon'.");
});
