import { hostname } from 'node:os';
import { wallTime } from '../../../base/clock.js';
import { codeOf } from '../../../systems/sql/errors.js';

/** The process of a worker inside a service. */
interface Home {
  readonly host: string;
  readonly pid: number;
  readonly bornAt: number;
}

/** Two threads of one process reckon its birth a little differently. */
const SAME_BIRTH_MS = 250;

const here: Home = {
  host: hostname(),
  pid: process.pid,
  bornAt: Math.round(wallTime() - 1000 * process.uptime()),
};

export const OWN_HOME = JSON.stringify(here);

/** True only if this host can tell. A restarted container often has the pid that it had before. */
export function hasExited(home: string): boolean {
  const { host, pid, bornAt } = JSON.parse(home) as Home;
  if (host !== here.host) return false;
  if (pid === here.pid) return Math.abs(bornAt - here.bornAt) > SAME_BIRTH_MS;
  try {
    // Signal 0 only asks whether the process exists.
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}
