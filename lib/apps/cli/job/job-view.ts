import { wallTime } from '../../../base/clock.js';
import type { StepCounts } from '../../job/index.js';
import { duration, grouped, printable, type Paint, type Style } from '../terminal/text.js';

const LOOKS = {
  connecting: { style: 'cyan' },
  running: { style: 'cyan' },
  draining: { style: 'yellow' },
  done: { style: 'green', mark: '✔' },
  stopped: { style: 'yellow', mark: '■' },
  incomplete: { style: 'red', mark: '!' },
  failed: { style: 'red', mark: '✖' },
  aborted: { style: 'red', mark: '✖' },
} as const;

export type JobState = keyof typeof LOOKS;

/** What is shown of a job at one moment. */
export interface JobSnapshot {
  readonly name: string;
  readonly state: JobState;
  readonly elapsedMs: number;
  readonly fraction: number | undefined;
  readonly steps: readonly StepCounts[];
}

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const BAR_WIDTH = 24;
/** Before this, a rate or an estimate would say more about start-up than about the job. */
const SETTLED_MS = 500;

const COLUMNS: readonly { title: string; key: Exclude<keyof StepCounts, 'label'> }[] = [
  { title: 'in', key: 'received' },
  { title: 'out', key: 'emitted' },
  { title: 'filtered', key: 'filtered' },
  { title: 'rejected', key: 'rejected' },
];

function totalsOf({ steps, elapsedMs }: JobSnapshot): string {
  const read = steps[0]?.received ?? 0;
  const totals = `${grouped(read)} ${read === 1 ? 'record' : 'records'} in ${duration(elapsedMs)}`;
  if (elapsedMs < SETTLED_MS || read * 1000 < elapsedMs) return totals;
  return `${totals}, ${grouped((read * 1000) / elapsedMs)} a second`;
}

/** The lines that are logged at the end, where there is no terminal. */
export function summaryOf(view: JobSnapshot): string[] {
  const counts = (step: StepCounts): string =>
    COLUMNS.map(({ title, key }) => `${grouped(step[key])} ${title}`).join(', ');
  const rejected = view.steps.reduce((sum, step) => sum + step.rejected, 0);
  return [
    ...view.steps.map((step) => `${view.name}: ${step.label}: ${counts(step)}`),
    `${view.name} ${view.state}: ${totalsOf(view)}, ${grouped(rejected)} rejected`,
  ];
}

/** A heading, a bar while a file is being read, and a row for each step. */
export function tableOf(view: JobSnapshot, width: number, paint: Paint): string[] {
  const look: { style: Style; mark?: string } = LOOKS[view.state];
  const mark = look.mark ?? SPINNER.charAt(Math.floor(wallTime() / 100) % SPINNER.length);
  const name = paint('bold', printable(view.name));
  const heading = `${paint(look.style, mark)} ${name} ${paint(look.style, view.state)}`;
  if (view.steps.length === 0) return [heading];
  const rows = [...barOf(view, paint), ...rowsOf(view.steps, width - 2, paint)];
  return [`${heading}  ${totalsOf(view)}`, ...rows.map((row) => `  ${row}`)];
}

function barOf({ state, fraction, elapsedMs, steps }: JobSnapshot, paint: Paint): string[] {
  if (state !== 'running' || fraction === undefined) return [];
  // The input reads ahead, and a small file is all read while a slow step has hardly begun.
  const read = steps[0]?.received ?? 0;
  const ended = steps.reduce((sum, step) => sum + step.filtered + step.rejected, 0);
  const finished = ended + (steps.at(-1)?.emitted ?? 0);
  const share = read === 0 ? 0 : Math.min(1, fraction) * Math.min(1, finished / read);

  const full = Math.floor(share * BAR_WIDTH);
  const bar = paint('cyan', '━'.repeat(full)) + paint('dim', '─'.repeat(BAR_WIDTH - full));
  const isKnown = share > 0 && elapsedMs >= SETTLED_MS;
  const left = Math.ceil((elapsedMs * (1 - share)) / share / 1000) * 1000;
  const estimate = isKnown ? `, about ${duration(left).replace('.0', '')} left` : '';
  return [`${bar} ${Math.floor(share * 100)}%${estimate}`];
}

function rowsOf(steps: readonly StepCounts[], width: number, paint: Paint): string[] {
  const largest = Math.max(...steps.flatMap(({ received, emitted }) => [received, emitted]));
  const cellWidth = Math.max(9, grouped(largest).length) + 2;
  const longest = Math.max(...steps.map(({ label }) => printable(label).length));
  const labelWidth = Math.min(longest, Math.max(8, width - COLUMNS.length * cellWidth));
  const fit = (label: string): string =>
    label.length > labelWidth ? `${label.slice(0, labelWidth - 1)}…` : label.padEnd(labelWidth);

  const cellsOf = (step: StepCounts): string[] =>
    COLUMNS.map(({ key }) => {
      const cell = grouped(step[key]).padStart(cellWidth);
      if (step[key] === 0) return paint('dim', cell);
      return key === 'rejected' ? paint('red', cell) : cell;
    });
  return [
    paint('dim', fit('step') + COLUMNS.map(({ title }) => title.padStart(cellWidth)).join('')),
    ...steps.map((step) => fit(printable(step.label)) + cellsOf(step).join('')),
  ];
}
