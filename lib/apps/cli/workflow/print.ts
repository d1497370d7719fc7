import { wallTime } from '../../../base/clock.js';
import type {
  AttemptLog,
  Holdup,
  Instance,
  InstanceSummary,
  JobStatus,
  WorkflowJob,
} from '../../workflow/index.js';
import { duration, grouped, printable } from '../terminal/text.js';

const STATUSES: JobStatus[] = ['waiting', 'queued', 'running', 'succeeded', 'failed', 'cancelled'];

export function print(line: string): void {
  process.stdout.write(`${printable(line)}\n`);
}

/** One line. What `print` escapes is still the same JSON. */
export function printJson(value: unknown): void {
  print(JSON.stringify(value));
}

function printTable(head: readonly string[], rows: readonly (readonly string[])[]): void {
  const all = [head, ...rows];
  const widths = head.map((_, at) => Math.max(...all.map((row) => row[at]?.length ?? 0)));
  for (const row of all) {
    const cells = row.map((cell, at) => cell.padEnd(widths[at] ?? 0));
    print(cells.join('  ').trimEnd());
  }
}

const timeOf = ({ startedAt, endedAt }: InstanceSummary): string =>
  duration(Math.max(0, (endedAt ? Date.parse(endedAt) : wallTime()) - Date.parse(startedAt)));

export function printInstance(instance: Instance): void {
  const { id, workflow, version, status, error, vertices } = instance;
  const state = `${status} ${status === 'running' ? 'for' : 'after'} ${timeOf(instance)}`;
  print(`${id} (${workflow}, version ${version}): ${state}`);
  if (error !== null) print(error);
  printTable(
    ['vertex', ...STATUSES],
    Object.entries(vertices).map(([name, counts]) => [
      name,
      ...STATUSES.map((each) => grouped(counts[each])),
    ]),
  );
}

const shortened = (text: string): string => (text.length > 60 ? `${text.slice(0, 59)}…` : text);

export function printFailedJobs(jobs: readonly WorkflowJob[]): void {
  printTable(
    ['failed job', 'vertex', 'attempts', 'input', 'error'],
    jobs.map(({ id, vertex, attempts, input, error }) => {
      const texts = [JSON.stringify(input), error ?? ''].map(shortened);
      return [id, vertex, String(attempts), ...texts];
    }),
  );
}

export function printHoldups(holdups: readonly Holdup[]): void {
  for (const { vertex, jobs, status, reason } of holdups) {
    print(`${vertex}: ${grouped(jobs)} ${status}, since ${reason}.`);
  }
}

export function printLogs(attempts: readonly AttemptLog[]): void {
  for (const { attempt, dropped, lines } of attempts) {
    print(`Attempt ${attempt}${dropped > 0 ? `, less its first ${grouped(dropped)} lines` : ''}`);
    for (const { at, level, message } of lines) print(`${at} ${level.padEnd(6)} ${message}`);
  }
}

export function printInstances(instances: readonly InstanceSummary[]): void {
  printTable(
    ['instance', 'workflow', 'version', 'status', 'started', 'time'],
    instances.map((each) => {
      const { id, workflow, version, status, startedAt } = each;
      return [id, workflow, String(version), status, startedAt, timeOf(each)];
    }),
  );
}
