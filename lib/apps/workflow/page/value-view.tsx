import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { after } from '../../../base/clock.js';
import { classes, count, cut } from '../../monitor/page/index.js';
import { button } from './parts.js';

const MOST_SHOWN = 5000;
/** Indenting can make a deep value hundreds of times as long. */
const MOST_INDENTED = 50_000;
const DOWNLOAD_MS = 60_000;

interface ValueProps {
  readonly name: string;
  /** Either this or `json`. */
  readonly text?: string;
  readonly json?: unknown;
  readonly isCard?: boolean;
}

function save(whole: string, download: string): void {
  const href = URL.createObjectURL(new Blob([whole]));
  Object.assign(document.createElement('a'), { href, download }).click();
  after(DOWNLOAD_MS, () => {
    URL.revokeObjectURL(href);
  });
}

/** The beginning of a value of any size, and a button that saves all of it. */
export function ValueView({ name, text, json, isCard = false }: ValueProps): VNode {
  const whole = useMemo(() => text ?? JSON.stringify(json), [text, json]);
  const isIndented = text === undefined && whole.length <= MOST_INDENTED;
  const shown = useMemo(() => (isIndented ? JSON.stringify(json, null, 2) : whole), [whole]);
  const file = `${name.toLowerCase().replace(' ', '-')}.${text === undefined ? 'json' : 'txt'}`;
  return (
    <section class={classes({ value: true, card: isCard })} aria-label={name}>
      <header class="bar">
        {isCard ? <h2>{name}</h2> : <h3>{name}</h3>}
        <span class="muted">
          {shown.length > MOST_SHOWN && `Cut short: ${count(whole.length)} characters in all`}
        </span>
        {button('Download', () => {
          save(whole, file);
        })}
      </header>
      <pre tabIndex={0}>{cut(shown, MOST_SHOWN)}</pre>
    </section>
  );
}
