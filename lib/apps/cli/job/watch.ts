import { showLive } from '../terminal/live.js';
import type { Logger } from '../terminal/logger.js';
import { isTerminal, painter } from '../terminal/text.js';
import { summaryOf, tableOf } from './job-view.js';
import type { WatchedJob } from './watched-job.js';

/** Shows progress if there is a terminal. What it returns ends that, and gives the summary. */
export function watch(watched: readonly WatchedJob[], log: Logger): () => void {
  const { stdout, stderr } = process;
  if (!log.shows('info')) return () => undefined;

  const tables = (): string[] =>
    watched.flatMap((one) => tableOf(one.view(), stderr.columns || 80, painter(stderr)));
  const hide = isTerminal(stderr) ? showLive(tables) : undefined;
  let hasReaderLeft = false;
  stdout.once('error', () => (hasReaderLeft = true));

  return () => {
    hide?.();
    const views = watched.map((one) => one.view());
    // As in `sluice run job | head`, which should end without a word.
    if (hasReaderLeft && views.length === 1) return;
    if (hide) stderr.write(`\n${tables().join('\n')}\n`);
    else for (const line of views.flatMap(summaryOf)) log.info(line);
  };
}
