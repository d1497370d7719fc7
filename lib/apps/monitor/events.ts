import type { Writable } from 'node:stream';
import {
  filter,
  fromEvent,
  interval,
  map,
  merge,
  ReplaySubject,
  share,
  startWith,
  Subject,
  takeUntil,
} from 'rxjs';
import { latestValueFrom } from 'rxjs-for-await';
import { wallTime } from '../../base/clock.js';
import { Refusal } from '../../io/http/reply.js';
import type { Route } from '../../io/http/routes.js';
import type { SchedulerStats } from '../../strategies/scheduler/stats.js';
import type { Board } from './model/board.js';
import { isWatchOnly } from './model/extension.js';
import {
  ACCESS_HEADER,
  EVERY_MS,
  POLL_HEADER,
  type Frame,
  type SchedulerFrame,
} from './model/frame.js';
import { frameOf } from './model/run-frame.js';

const REST_MS = 400;
const MOST_VIEWERS = 100;
const MOST_STREAMS_FOR_PAGES = 3;
const MOST_WAITING_SHOWN = 20;
const LONGEST_KEY = 200;

/** The figures as lines of JSON. They are taken once for all viewers, and not at all for none. */
export class Events {
  readonly #board: Board;
  readonly #extensionComes: Frame['extension'];
  readonly #changed = new Subject<void>();
  readonly #closed = new ReplaySubject<void>(1);
  readonly #ticks = interval(EVERY_MS).pipe(filter(() => wallTime() >= this.#restsUntil));
  readonly #lines = merge(this.#ticks, this.#changed).pipe(
    map(() => this.#line(false)),
    share(),
  );
  #viewers = 0;
  #restsUntil = 0;
  #latest = '';

  constructor(board: Board) {
    this.#board = board;
    const { entries } = board;
    const isServiceAlone = entries.length > 0 && entries.every(({ handle }) => isWatchOnly(handle));
    this.#extensionComes = isServiceAlone ? 'first' : 'second';
  }

  readonly route: Route = {
    method: 'GET',
    answer: async ({ headers }, response, { isReadOnly }) => {
      const isPoll = POLL_HEADER in headers && this.#viewers >= MOST_STREAMS_FOR_PAGES;
      if (!isPoll && this.#viewers >= MOST_VIEWERS) {
        throw new Refusal(503, `The monitor takes ${MOST_VIEWERS} viewers at once.`);
      }
      response.writeHead(200, {
        'content-type': 'application/x-ndjson',
        [ACCESS_HEADER]: isReadOnly ? 'read' : 'change',
        ...(isPoll ? { [POLL_HEADER]: 'yes' } : { connection: 'close' }),
      });
      // The streams keep that line fresh.
      if (isPoll) response.end(this.#latest);
      else await this.sendTo(response);
    },
  };

  /** Writes a line only once the last one has left, so a slow viewer skips to the latest. */
  async sendTo(viewer: Writable): Promise<void> {
    const over = merge(this.#closed, fromEvent(viewer, 'close'));
    const lines = this.#lines.pipe(startWith(this.#line(false)), takeUntil(over));
    this.#viewers++;
    try {
      for await (const line of latestValueFrom(lines)) await write(viewer, line);
      if (!viewer.destroyed) viewer.end(this.#line(true));
    } finally {
      this.#viewers--;
    }
  }

  /** Shows a change without waiting for the next tick. */
  refresh(): void {
    this.#changed.next();
  }

  /** Tuning starts the measuring anew, and the figures of its first moments are noise. */
  rest(): void {
    this.#restsUntil = wallTime() + REST_MS;
  }

  close(): void {
    this.#closed.next();
  }

  #line(isLast: boolean): string {
    const { entries, scheduler, extension } = this.#board;
    const frame: Frame = {
      runs: entries.map(frameOf),
      scheduler: scheduler && shortened(scheduler.stats()),
      extension: extension && this.#extensionComes,
      isLast,
    };
    return (this.#latest = `${JSON.stringify(frame, keysAsText)}\n`);
  }
}

/** A key comes from a record, so it may be a bigint, or of any length. */
const keysAsText = (name: string, value: unknown): unknown =>
  name === 'key' ? String(value).slice(0, LONGEST_KEY) : value;

const shortened = (stats: SchedulerStats): SchedulerFrame => ({
  ...stats,
  waiting: stats.waiting.slice(0, MOST_WAITING_SHOWN),
  waitingCount: stats.waiting.length,
});

function write(viewer: Writable, line: string): Promise<void> {
  return new Promise((resolve) => {
    const finish = (): void => {
      viewer.off('close', finish);
      resolve();
    };
    viewer.on('close', finish).write(line, finish);
  });
}
