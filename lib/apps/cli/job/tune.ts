import { messageOf, OptionError } from '../../../base/errors.js';
import type { Capacity, CapacityPoint } from '../../capacity/index.js';
import type { StepCapacityOptions } from '../../job/index.js';
import { ExitCode, UsageError } from '../command/exit.js';
import type { Perform } from '../command/subcommand.js';
import { grouped, painter, printable } from '../terminal/text.js';
import { loadJobs } from './load-jobs.js';

interface Flags extends StepCapacityOptions {
  readonly dir: string;
  readonly step: string;
}

const BAR = 24;
/** A step that is quicker than this waits for nothing. */
const INSTANT_MS = 0.05;
const HEADINGS = ['concurrency', 'records/s', 'mean ms', 'p99 ms', 'errors'];

const ENDINGS: Record<Capacity['stoppedBy'], string> = {
  flat: 'The rate has flattened.',
  errors: 'Errors rose at a higher concurrency.',
  max: 'The rate was still rising at --max.',
};

const figure = (value: number | undefined): string => {
  if (value === undefined) return '-';
  return value < 100 ? value.toFixed(1) : grouped(value);
};

const columns = (cells: string[]): string => cells.map((cell) => cell.padStart(11)).join(' ');

function advise(step: string, { curve, best, stoppedBy }: Capacity): string {
  if ((curve[0]?.latencyMs?.p50 ?? Infinity) < INSTANT_MS) {
    return `The step ${step} only computes, and is faster on whole batches. Give it no concurrency.`;
  }
  return `${ENDINGS[stoppedBy]} Give the step ${step}:\n  concurrency: ${best.concurrency}`;
}

function describe(step: string, capacity: Capacity): string {
  const { curve, best } = capacity;
  const paint = painter(process.stdout);
  const top = Math.max(...curve.map(({ rate }) => rate));
  const rows = curve.map((point) => {
    const { concurrency, rate, latencyMs, errors } = point;
    const figures = [rate, latencyMs?.mean, latencyMs?.p99].map(figure);
    const cells = columns([String(concurrency), ...figures, `${figure(100 * errors)}%`]);
    const row = `${cells}  ${'█'.repeat(Math.round((BAR * rate) / top))}`.trimEnd();
    return point === best ? paint('green', `${row} best`) : row;
  });
  const advice = paint('bold', advise(printable(step), capacity));
  return `${[paint('dim', columns(HEADINGS)), ...rows, '', advice].join('\n')}\n`;
}

export const tune: Perform<Flags> = async (args, { dir, step, ...options }, log) => {
  const onPoint = ({ concurrency, rate, errors, lastError }: CapacityPoint): void => {
    log.info(`${step}: ${figure(rate)} records a second at a concurrency of ${concurrency}.`);
    if (errors > 0) log.warn(`${step}: some failed, the last with: ${messageOf(lastError)}`);
  };
  for (const job of await loadJobs(args, dir, log)) {
    const capacity = await job
      .findCapacity(step, { ...options, onPoint })
      .catch((error: unknown) => {
        throw error instanceof OptionError ? new UsageError(error.message) : error;
      });
    process.stdout.write(describe(step, capacity));
  }
  return ExitCode.done;
};
