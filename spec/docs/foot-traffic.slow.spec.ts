import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createWorkflowClient, createWorkflowService } from 'rx-sluice/workflow';
import { describe, expect, it, onTestFinished } from 'vitest';
import * as actors from '../../docs/examples/foot-traffic/actors.js';
import { footTraffic } from '../../docs/examples/foot-traffic/definition.js';
import { pingsOf } from '../../docs/examples/foot-traffic/pings.js';
import { AREAS } from '../../docs/examples/foot-traffic/town.js';
import { read, root } from './manual.js';

const panel = { seed: 7, devices: 600 };
const weeks = ['2025-12-22', '2025-12-29', '2026-01-05'];
const request = { ...panel, from: '2025-12-28', weeks: 3 };
const areas = Object.keys(AREAS);

// The direct computation shares only the pings and the map with the example.
const pings = weeks.flatMap((week) => [...pingsOf(week, panel)].map((ping) => ({ ...ping, week })));
const devicesIn = (some) => [...new Set(some.map(({ device }) => device))];
const pingsIn = (area) => pings.filter((ping) => km(ping, AREAS[area]) <= AREAS[area].radiusKm);

function km(a, b) {
  const [sin, cos] = [Math.sin, Math.cos].map((of) => (degrees) => of((degrees * Math.PI) / 180));
  const haversine =
    sin((a.lat - b.lat) / 2) ** 2 + cos(a.lat) * cos(b.lat) * sin((a.lon - b.lon) / 2) ** 2;
  return 2 * 6371 * Math.asin(Math.sqrt(haversine));
}

const seriesWith = (valueOf) =>
  areas.map((area) => ({
    area,
    points: weeks.map((week) => {
      const count = (some) => devicesIn(some.filter((ping) => ping.week === week)).length;
      return { week, panel: count(pings), value: valueOf(count(pingsIn(area)), count(pings)) };
    }),
  }));

function originsOf(area) {
  const visitors = devicesIn(pingsIn(area));
  const homeOf = (device) => pings.find((ping) => ping.device === device && ping.hour === 3);
  let middle = visitors.map((device) => km(homeOf(device), AREAS[area])).sort((a, b) => a - b);
  while (middle.length > 2) middle = middle.slice(1, -1);
  return {
    area,
    visitors: visitors.length,
    medianKm: middle.length ? expect.closeTo((middle[0] + middle.at(-1)) / 2, 1) : null,
    shared: areas.map(
      (other) => devicesIn(pingsIn(other).filter(({ device }) => visitors.includes(device))).length,
    ),
  };
}

async function answer(input) {
  const service = await createWorkflowService({ actors, database: ':memory:' });
  onTestFinished(() => service.close());
  await service.register(footTraffic);
  const { id } = await service.start('foot-traffic', input);
  const { status, error, vertices } = await service.wait(id);
  const jobs = Object.entries(vertices).map(([name, { succeeded }]) => [name, succeeded]);
  const [report] = await service.results(id, 'report');
  return { status, error, report, jobs: Object.fromEntries(jobs) };
}

describe('the foot-traffic workflow', () => {
  it('is given pings with repeat visits, a changing panel and an empty area', () => {
    expect(pingsIn('market').length).toBeGreaterThan(1.2 * devicesIn(pingsIn('market')).length);
    expect(new Set(seriesWith(Number)[0].points.map((point) => point.panel)).size).toBe(3);
    expect(areas.filter((area) => pingsIn(area).length === 0)).toEqual(['quarry']);
  });

  it('counts the distinct devices in each area and week, and traces nobody unasked', async () => {
    const { report, jobs } = await answer(request);
    expect(report).toEqual({ series: seriesWith((visitors) => visitors), origins: [] });
    expect(jobs).toEqual({ prepare: 1, area: 5, count: 15, stitch: 5, trace: 0, report: 1 });
  });

  it("normalises by that week's panel, and finds the origins", async () => {
    const { report } = await answer({ ...request, normalise: true, origins: true });
    expect(report).toEqual({
      series: seriesWith((visitors, size) => expect.closeTo((visitors / size) * 1000, 9)),
      origins: areas.map(originsOf),
    });
  });

  it('ends with empty series for a range with no weeks', async () => {
    const { report, jobs } = await answer({ areas: ['market'], weeks: 0, origins: true });
    expect(report).toEqual({
      series: [{ area: 'market', points: [] }],
      origins: [{ area: 'market', visitors: 0, medianKm: null, shared: [0] }],
    });
    expect(jobs).toMatchObject({ count: 0, stitch: 1, report: 1 });
  });

  it('ends with an empty report for no areas', async () => {
    expect((await answer({ areas: [] })).report).toEqual({ series: [], origins: [] });
  });

  it('has no normalised figure for a week with an empty panel', async () => {
    const { report } = await answer({ areas: ['quarry'], devices: 1, weeks: 20, normalise: true });
    const seen = report.series[0].points.map(({ panel: size, value }) => `${size}: ${value}`);
    expect(new Set(seen)).toEqual(new Set(['0: null', '1: 0']));
  });

  it('fails on a bad request, and names the field', async () => {
    const failed = { status: 'failed', error: expect.stringContaining('weeks') };
    expect(await answer({ weeks: -1 })).toMatchObject(failed);
  });
});

describe('npm run foot-traffic', () => {
  const program = ['--import', 'tsx', 'docs/examples/foot-traffic/main.ts'];
  const command = (...flags) =>
    spawnSync(process.execPath, [...program, ...flags], {
      cwd: root,
      encoding: 'utf8',
      timeout: 50_000,
    });

  it('prints what the manual shows', () => {
    const page = read('docs/workflows/README.md');
    const [, flags, stdout] = /foot-traffic -- (.*)\n```\s+```text\n([^`]*)/.exec(page);
    expect(command(...flags.split(' '))).toMatchObject({ status: 0, stderr: '', stdout });
  });

  it('refuses an area that it does not know, and lists the others', () => {
    const stderr = expect.stringMatching(/market.*quarry.*areas/s);
    expect(command('--areas', 'moon')).toMatchObject({ status: 1, stdout: '', stderr });
  });

  it('with --monitor, serves the page and its API until Ctrl+C', async () => {
    const child = spawn(process.execPath, [...program, '--monitor', '--weeks=1'], { cwd: root });
    onTestFinished(() => void child.kill('SIGKILL'));
    let printed = '';
    child.stdout.on('data', (text) => (printed += text));
    while (!printed.includes('Jobs:')) await once(child.stdout, 'data');
    const [, url, id] = /(http\S+)#instance=(\w+)/.exec(printed);
    expect(await (await fetch(url)).text()).toMatch(/<html/);
    const { items } = await createWorkflowClient({ url }).instances();
    expect(items).toMatchObject([{ id, workflow: 'foot-traffic', status: 'succeeded' }]);
    const exit = once(child, 'exit');
    child.kill('SIGINT');
    expect(await exit).toEqual([0, null]);
  });
});
