import { messageOf } from '../../../base/errors.js';
import { card, el, set, setText } from '../../monitor/page/dom.js';
import { alertLine } from './parts.js';
import { goTo } from './place.js';
import type { Session } from './view.js';

/** Browsers give a reviver the text of each number. */
function refuseRounding(_: string, value: unknown, { source = '' } = {}): unknown {
  if (typeof value !== 'number') return value;
  const isRounded = /^-?\d+$/.test(source) && !Number.isSafeInteger(value);
  if (Number.isFinite(value) && !isRounded) return value;
  throw new RangeError(`The number ${source} is too large to keep exactly. Put it in quotes.`);
}

function parseInput(text: string): unknown {
  try {
    return text.trim() === '' ? null : JSON.parse(text, refuseRounding);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new SyntaxError(`The input is not JSON: ${error.message}`, { cause: error });
  }
}

// `randomUUID` is missing on a page that comes by plain HTTP from another machine.
const newKey = (): string => `page-${crypto.getRandomValues(new Uint32Array(4)).join('-')}`;

/** Starts an instance and goes to it. */
export function startForm({ api }: Session, workflow: string): HTMLElement {
  const input = set(el('textarea'), { rows: 4, spellcheck: false, placeholder: 'null' });
  const refusal = alertLine();
  const label = el('label.muted', 'Input, as JSON', input);
  const form = el('form.start', label, el('button.primary', 'Start'), refusal);
  // A double click, or a second try after a lost answer, starts no second instance.
  let idempotencyKey = newKey();

  async function start(): Promise<void> {
    setText(refusal, '');
    try {
      const { id } = await api.start(workflow, parseInput(input.value), { idempotencyKey });
      if (form.isConnected) goTo({ instance: id });
    } catch (error) {
      setText(refusal, messageOf(error));
    }
  }
  input.addEventListener('input', () => (idempotencyKey = newKey()));
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    void start();
  });
  return card('Start an instance', form);
}
