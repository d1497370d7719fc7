import { describe, expect, it } from 'vitest';
import { SERVER_SYSTEMS } from '../../../../support/databases.js';
import { useRedis } from '../../../../support/redis.js';
import { sluice } from '../../cli/sluice.js';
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

  it('a killed job has each window once in its file, also after it has started over', async () => {
    const cache = { type: 'redis', host: '127.0.0.1', port: broker.server.port };
    const steps = [TOTALS, { uses: 'files.write_jsonl', with: { file: 'out.jsonl' } }];
    const job = killable(steps, { state: { connection: 'cache' } }, { cache });
    const totals = () => job.lines('out.jsonl').map((line) => JSON.parse(line).total);
    await job.survive();
    expectTotals(totals());

    await job.kill(8000);
    const { stderr } = await sluice(job.dir, 'run a --start-over');
    expect(stderr).toContain('12,000 records');
    expectTotals(totals());
  });
});
