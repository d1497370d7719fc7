import { fstatSync } from 'node:fs';
import { every } from '../../../base/clock.js';

const FRAME_MS = 100;

const ERASE_BELOW = '\x1b[J';
/** Scrolls if need be, and keeps the column. */
const DOWN = '\x1bD';
const [SAVE_CURSOR, RESTORE_CURSOR] = ['\x1b7', '\x1b8'];
const [WRAP_OFF, WRAP_ON] = ['\x1b[?7l', '\x1b[?7h'];

/**
 * The lines are drawn below the cursor, which then goes back. So what is typed or half written
 * stays where it is, nothing above can be erased, and a kill leaves the terminal in order.
 */
function frameOf(lines: readonly string[]): string {
  const room = `${DOWN.repeat(lines.length)}\x1b[${lines.length}A`;
  const body = lines.map((line) => `\r\n${line}`).join('');
  return ERASE_BELOW + room + SAVE_CURSOR + WRAP_OFF + body + WRAP_ON + RESTORE_CURSOR;
}

/** Calls `before` ahead of each write, whoever makes it. Gives the way to undo that. */
function intercept(stream: NodeJS.WriteStream, before: () => void): () => void {
  const write = stream.write.bind(stream);
  stream.write = (...args: unknown[]) => {
    before();
    return Reflect.apply(write, stream, args) as boolean;
  };
  return () => {
    stream.write = write;
  };
}

/** Keeps `render`'s lines at the foot of stderr's terminal, until what it returns is called. */
export function showLive(render: () => readonly string[]): () => void {
  const { stdout, stderr } = process;
  const write = stderr.write.bind(stderr);
  let isShown = false;
  let redraw: NodeJS.Immediate | undefined;

  function draw(): void {
    clearImmediate(redraw);
    write(frameOf(render().slice(0, Math.max(1, (stderr.rows || 24) - 2))));
    isShown = true;
  }
  function erase(): void {
    if (!isShown) return;
    write(ERASE_BELOW);
    isShown = false;
    redraw = setImmediate(draw);
  }
  function stop(): void {
    timer.unsubscribe();
    erase();
    clearImmediate(redraw);
    for (const undo of undoers) undo();
  }

  const timer = every(FRAME_MS, draw, { isBackground: true });
  const undoers = [intercept(stderr, erase)];
  if (stdout.isTTY) undoers.push(intercept(stdout, erase));
  // The next program in a pipeline may print to this terminal, at moments that cannot be known.
  else if (fstatSync(stdout.fd).isFIFO()) undoers.push(intercept(stdout, stop));
  return stop;
}
