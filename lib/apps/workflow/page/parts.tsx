// Small pieces that several views are made of.
import { createContext, type ComponentChildren, type RefObject, type VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { wallTime } from '../../../base/clock.js';
import { messageOf } from '../../../base/errors.js';
import { cut, dayAndTime, duration, NONE } from '../../monitor/page/index.js';
import { WorkflowError } from '../model/errors.js';
import type { JobSummary } from '../model/views.js';
import { here, hrefOf, type Place } from './place.js';

/** Whether the viewer's token can change nothing. */
export const ReadOnly = createContext(false);

/** From the most finished to the least, as in a progress bar. */
export const JOB_STATUSES = [
  'succeeded',
  'failed',
  'cancelled',
  'running',
  'queued',
  'waiting',
] as const;

/** Its style gives each status a sign as well as a colour. */
export const statusMark = (status: string, words = status): VNode => (
  <span class="mark" data-status={status}>
    {words}
  </span>
);

export const timeOf = (iso: string): VNode => (
  <time dateTime={iso} title={iso}>
    {dayAndTime(iso)}
  </time>
);

export function timeTaken(span: { startedAt: string | null; endedAt: string | null }): string {
  if (span.startedAt === null) return NONE;
  const end = span.endedAt === null ? wallTime() : Date.parse(span.endedAt);
  return duration(Math.max(0, end - Date.parse(span.startedAt)));
}

/** A job that waits for another attempt has begun, but its clock does not run. */
export const jobTime = ({ status, startedAt, endedAt }: JobSummary): string =>
  timeTaken({ startedAt: status === 'running' || endedAt ? startedAt : null, endedAt });

export const link = (place: Place, ...children: ComponentChildren[]): VNode => (
  <a href={hrefOf(place)}>{children}</a>
);

export const instanceLink = (id: string): VNode =>
  link({ instance: id }, <code title={id}>{id.slice(0, 8)}</code>);

/** Leaves out the part that only repeats the instance's id. */
export const shortJobId = (id: string): VNode => <code title={id}>{id.replace(/^.*-/, '#')}</code>;

export const jobLink = (job: string): VNode =>
  link({ ...here(), job, before: undefined }, shortJobId(job));

export const remark = (text: string | null): VNode => (
  <span class="remark">{text ? cut(text, 200) : null}</span>
);

/** Without `onPress`, it cannot be pressed. Unlike a disabled button, it then keeps the focus. */
export const button = (words: string, onPress: false | (() => unknown), style?: string): VNode => (
  <button type="button" class={style} aria-disabled={!onPress} onClick={onPress || undefined}>
    {words}
  </button>
);

/** A part that the link asks wrongly for says so in its own place, and the rest of the view stays. */
export const orRefusal = (part: Promise<VNode>, cure: VNode): Promise<VNode> =>
  part.catch((error: unknown) => {
    if (!(error instanceof WorkflowError)) throw error;
    return (
      <p class="card failure" role="alert">
        <span>{messageOf(error)}</span>
        {cure}
      </p>
    );
  });

/** For an element that takes the focus when what had it inside is drawn no more. */
export function useKeptFocus<Holder extends HTMLElement>(): RefObject<Holder | null> {
  const holder = useRef<Holder>(null);
  const hasFocus = () => holder.current?.contains(document.activeElement);
  const hadFocus = hasFocus();
  useLayoutEffect(() => {
    if (hadFocus && !hasFocus()) holder.current?.focus({ preventScroll: true });
  });
  return holder;
}
