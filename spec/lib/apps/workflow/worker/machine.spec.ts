import { availableParallelism, totalmem } from 'node:os';
import { expect, test } from 'vitest';
import { machineAmounts } from '../../../../../lib/apps/workflow/worker/machine.js';
import { project } from '../../../../support/jobs.js';

const whole = { milliCpu: 1000 * availableParallelism(), memoryBytes: totalmem(), gpu: 0 };
const limited = { milliCpu: 500, memoryBytes: 1_048_576, gpu: 0 };

const v2 = (cpu, memory, group = '') => ({
  [`sys/fs/cgroup/${group}/cpu.max`]: `${cpu} 100000\n`,
  [`sys/fs/cgroup/${group}/memory.max`]: `${memory}\n`,
});

const v1 = (cpu, memory) => ({
  'proc/self/cgroup': '5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n',
  'sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us': `${cpu}\n`,
  'sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us': '100000\n',
  'sys/fs/cgroup/memory/memory.limit_in_bytes': `${memory}\n`,
});

test.each([
  ['no control groups', {}, whole],
  ['v2 with no limit', { 'proc/self/cgroup': '0::/\n', ...v2('max', 'max') }, whole],
  ['v2 in a container', { 'proc/self/cgroup': '0::/\n', ...v2(50_000, 1_048_576) }, limited],
  [
    'v2 with limits at two levels',
    { 'proc/self/cgroup': '0::/a/b\n', ...v2(50_000, 'max', 'a'), ...v2('max', 1_048_576, 'a/b') },
    limited,
  ],
  ['v1 with no limit', v1(-1, '9223372036854771712'), whole],
  ['v1 in a container', v1(50_000, 1_048_576), limited],
  ['two GPUs', { 'dev/nvidia0': '', 'dev/nvidia1': '', 'dev/nvidiactl': '' }, { ...whole, gpu: 2 }],
])('%s', (_what, files, amounts) => {
  expect(machineAmounts(project(files))).toEqual(amounts);
});
