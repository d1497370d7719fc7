// Small pieces that several views are made of.
import { el, set, withData, type Child } from '../../monitor/page/dom.js';
import { cut, dayAndTime, duration, NONE } from '../../monitor/page/format.js';
import type { InstanceStatus, JobStatus } from '../model/views.js';

export const INSTANCE_STATUSES: readonly InstanceStatus[] = [
  'running',
  'succeeded',
  'failed',
  'cancelled',
];

/** From the most finished to the least, as in a progress bar. */
export const JOB_STATUSES: readonly JobStatus[] = [
  'succeeded',
  'failed',
  'cancelled',
  'running',
  'queued',
  'waiting',
];

/** Its style gives each status a sign as well as a colour. */
export const statusMark = (status: string, words = status): HTMLElement =>
  withData(el('span.mark', words), { status });

export const timeOf = (iso: string | null): Child =>
  iso === null ? NONE : set(el('time', dayAndTime(iso)), { dateTime: iso, title: iso });

export function timeTaken(span: { startedAt: string | null; endedAt: string | null }): string {
  if (span.startedAt === null) return NONE;
  const end = span.endedAt === null ? Date.now() : Date.parse(span.endedAt);
  return duration(Math.max(0, end - Date.parse(span.startedAt)));
}

export const shortId = (id: string): HTMLElement => set(el('code', id.slice(0, 8)), { title: id });

/** Leaves out the part that only repeats the instance's id. */
export const shortJobId = (id: string): HTMLElement =>
  set(el('code', id.replace(/^.*-/, '#')), { title: id });

export const remark = (text: string | null): HTMLElement => el('span.remark', cut(text ?? '', 200));

export const alertLine = (): HTMLElement => set(el('p.refusal'), { role: 'alert' });

/** Unlike a disabled button, one that is `ariaDisabled` keeps the focus. */
export function button(words: string, onPress: () => unknown): HTMLButtonElement {
  const element = set(el('button', words), { type: 'button' });
  element.addEventListener('click', () => {
    if (element.ariaDisabled !== 'true') onPress();
  });
  return element;
}

export function titledPage(title: string, ...parts: readonly HTMLElement[]): HTMLElement {
  return el('article.stack', el('h1', title), ...parts);
}
