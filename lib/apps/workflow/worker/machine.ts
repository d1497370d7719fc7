import { readdirSync, readFileSync } from 'node:fs';
import { availableParallelism, totalmem } from 'node:os';
import { join } from 'node:path';
import type { Amounts } from '../model/plan.js';

/** What this process may use: the machine, or less in a container. `root` is where Linux tells. */
export function machineAmounts(root = '/'): Amounts {
  const groups = controlGroups(root);
  const cores = Math.min(availableParallelism(), ...groups.map(coresOf));
  return {
    milliCpu: Math.floor(1000 * cores),
    memoryBytes: Math.min(totalmem(), ...groups.map(memoryOf)),
    gpu: gpusIn(join(root, 'dev')),
  };
}

/** The folders of this process's groups and of those above them, since each can set a limit. */
function controlGroups(root: string): string[] {
  const lines = read(root, 'proc/self/cgroup').matchAll(/^\d+:([^:\n]*):(.*)$/gm);
  return [...lines].flatMap(([, controllers = '', path = '']) => {
    const steps = path.split('/');
    return steps.map((_, at) =>
      join(root, 'sys/fs/cgroup', controllers, ...steps.slice(0, at + 1)),
    );
  });
}

// Each has the file of cgroup v2, and then those of v1.
function coresOf(group: string): number {
  const quota =
    read(group, 'cpu.max') ||
    `${read(group, 'cpu.cfs_quota_us')} ${read(group, 'cpu.cfs_period_us')}`;
  const [allowed, period] = quota.split(' ');
  return asLimit(Number(allowed) / Number(period));
}

const memoryOf = (group: string): number =>
  asLimit(Number(read(group, 'memory.max') || read(group, 'memory.limit_in_bytes')));

/** No limit is written as `max` or -1, or has no file. */
const asLimit = (value: number): number => (value > 0 ? value : Infinity);

function gpusIn(devices: string): number {
  try {
    return readdirSync(devices).filter((name) => /^nvidia\d+$/.test(name)).length;
  } catch {
    return 0;
  }
}

function read(folder: string, file: string): string {
  try {
    return readFileSync(join(folder, file), 'utf8').trim();
  } catch {
    return '';
  }
}
