const exact = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat('en', { maximumSignificantDigits: 3, notation: 'compact' });

export const NONE = '–';

export const count = (value: number): string => exact.format(value);
export const brief = (value: number): string => rough.format(value);
export const rate = (perSecond: number): string => `${brief(perSecond)}/s`;
export const percent = (share: number): string => `${Math.round(100 * share)}%`;

export function duration(ms: number | undefined): string {
  if (ms === undefined) return NONE;
  if (ms > 0 && ms < 0.1) return `${brief(Math.round(1000 * ms))} µs`;
  if (ms < 999.5) return `${brief(ms)} ms`;
  return ms < 60_000 ? `${brief(ms / 1000)} s` : clock(ms / 1000);
}

/** 2:05, or 1:02:05. */
export function clock(seconds: number): string {
  const parts = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const text = parts.map((part) => String(part).padStart(2, '0')).join(':');
  return text.replace(/^(00:)?0?/, '');
}

const calendar = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  second: '2-digit',
  hourCycle: 'h23',
});

export const dayAndTime = (iso: string): string => calendar.format(new Date(iso));

export const timeOfDay = (ms: number): string => new Date(ms).toLocaleTimeString();

/** Windows count in UTC, and a watermark may be years back. */
export const moment = (ms: number): string =>
  new Date(ms)
    .toISOString()
    .replace('T', ' ')
    .replace(/\.\d+Z/, ' UTC');

export const cut = (text: string, most: number): string =>
  text.length > most ? `${text.slice(0, most).replace(/[\ud800-\udbff]$/, '')}…` : text;
