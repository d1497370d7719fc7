import { messageOf } from '../../../base/errors.js';
import { toJson } from '../../../io/json/to-json.js';
import type { StepPreview } from '../../job/index.js';
import { ExitCode } from '../command/exit.js';
import type { Perform } from '../command/subcommand.js';
import { painter, printable } from '../terminal/text.js';
import { loadJobs } from './load-jobs.js';

function describe({ label, records, rejected, isSkipped }: StepPreview): string {
  const paint = painter(process.stdout);
  const title = paint('bold', printable(label));
  if (isSkipped) return `${title} ${paint('dim', '(not run, since it writes)')}\n`;
  const lines = [
    ...records.map((record) => printable(toJson(record))),
    ...rejected.flatMap(({ value, error }) => [
      `${paint('red', 'rejected')} ${printable(toJson(value ?? null))}`,
      `  ${paint('dim', printable(messageOf(error)))}`,
    ]),
  ];
  if (lines.length === 0) lines.push(paint('dim', 'no records'));
  return `${[title, ...lines].join('\n  ')}\n`;
}

export const preview: Perform<{ dir: string; count: number }> = async (
  args,
  { dir, count },
  log,
) => {
  for (const job of await loadJobs(args, dir, log)) {
    process.stdout.write((await job.preview({ count })).map(describe).join('\n'));
  }
  return ExitCode.done;
};
