import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { count } from '../../monitor/page/index.js';
import type { AttemptLog } from '../model/views.js';

/** Closer to the end than this, the reader counts as following it. */
const NEAR_END_PX = 20;

const linesOf = ({ attempt, dropped, lines }: AttemptLog): VNode => (
  <div key={attempt}>
    <b>
      Attempt {attempt}
      {dropped > 0 && `, less its first ${count(dropped)} lines`}
    </b>
    {lines.map(({ at, level, message }) => (
      <p data-level={level}>
        <time class="muted" dateTime={at} title={at}>
          {new Date(at).toTimeString().slice(0, 8)}
        </time>{' '}
        <span class="muted">{level}</span> {message}
      </p>
    ))}
  </div>
);

/** A job's lines. It opens at their end, where the cause of an error is, and stays there. */
export function LogView({ logs }: { logs: readonly AttemptLog[] }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = box.current ?? {};
  const wasAtEnd = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
  useLayoutEffect(() => {
    if (wasAtEnd && box.current) box.current.scrollTop = box.current.scrollHeight;
  });
  return (
    <section class="value" aria-label="Log">
      <header class="bar">
        <h3>Log</h3>
      </header>
      <div class="log" tabIndex={0} ref={box}>
        {logs.map(linesOf)}
      </div>
    </section>
  );
}
