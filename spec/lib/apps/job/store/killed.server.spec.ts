import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { SERVER_SYSTEMS } from '../../../../support/databases.js';
import { project } from '../../../../support/jobs.js';
import { until, useRedis } from '../../../../support/redis.js';
import { launch, sluice } from '../../cli/sluice.js';
import { useDatabase } from '../blocks/relational/support.js';
import { expectTotals, killable, TOTALS } from './kills.js';

describe.each(SERVER_SYSTEMS)('on %s', (system) => {
  const rig = useDatabase(system);

  it('a killed job has each window once in its table, also after it has started over', async () => {
    const steps = [TOTALS, rig.use('write', { create_table: true })];
    const job = killable(steps, {}, { db: rig.connection });
    await job.survive();
    expectTotals((await rig.rows('total')).flat());

    await job.kill(8000);
    await rig.sql('delete from $t');
    expect((await sluice(job.dir, 'run a --start-over')).code).toBe(3);
    expectTotals((await rig.rows('total')).flat());
  });
});

describe('with its store in Redis', () => {
  const broker = useRedis();

  it("a stream's job goes on after a kill, and tells once of what it had rejected", async () => {
    const dir = project({
      'data/out.jsonl': '',
      'connections.dy.yaml': { c: { type: 'redis', host: '127.0.0.1', port: broker.server.port } },
      'jobs/s.dy.yaml': {
        input: { uses: 'redis.read_stream', with: { connection: 'c', stream_name: 's' } },
        steps: [TOTALS, { uses: 'files.write_jsonl', with: { file: 'out.jsonl' } }],
        state: { connection: 'c' },
      },
    });
    async function runUntil(signal, times, lines) {
      for (const n of times) {
        await broker.redis.xadd('s', '*', 'message', JSON.stringify({ n, k: 'a', v: 0.1 }));
      }
      const { child, ended } = launch(dir, 'run s');
      await until(async () => {
        expect(readFileSync(`${dir}/data/out.jsonl`, 'utf8').match(/\n/g)).toHaveLength(lines);
        expect((await broker.redis.xinfo('GROUPS', 's'))[0][5]).toBe(0);
      });
      child.kill(signal);
      return ended;
    }
    await runUntil('SIGKILL', [1, 'soon', 2, 301], 1);
    const { code, stderr } = await runUntil('SIGTERM', [302, 303, 601], 2);
    expect([code, stderr]).toEqual([3, expect.stringMatching(/resumes[^]*1 record was rejected/)]);
    expect((await runUntil('SIGTERM', [901], 3)).code).toBe(0);
    const totals = readFileSync(`${dir}/data/out.jsonl`, 'utf8').match(/(?<="total":)[\d.]+/g);
    expect(totals).toEqual(['0.2', '0.3', '0.1']);
  });

  it('a killed job has each window once in its file, also after it has started over', async () => {
    const cache = { type: 'redis', host: '127.0.0.1', port: broker.server.port };
    const steps = [TOTALS, { uses: 'files.write_jsonl', with: { file: 'out.jsonl' } }];
    const job = killable(steps, { state: { connection: 'cache' } }, { cache });
    const totals = () => job.lines('out.jsonl').map((line) => JSON.parse(line).total);
    await job.survive();
    expectTotals(totals());

    await job.kill(8000);
    const { stderr } = await sluice(job.dir, 'run a --start-over');
    expect(stderr).toContain('12,003 records');
    expectTotals(totals());
  });
});
