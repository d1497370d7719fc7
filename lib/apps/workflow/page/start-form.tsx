import type { VNode } from 'preact';
import { useContext, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../base/errors.js';
import { Card, Refusal } from '../../monitor/page/index.js';
import { randomKey } from '../http/remote-api.js';
import type { WorkflowApi } from '../model/api.js';
import { ReadOnly } from './parts.js';
import { goTo } from './place.js';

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

/** Starts an instance and goes to it. */
export function StartForm({ api, workflow }: { api: WorkflowApi; workflow: string }): VNode | null {
  const input = useRef<HTMLTextAreaElement>(null);
  const [refusal, setRefusal] = useState('');
  const [isBusy, setBusy] = useState(false);
  // A double click, or a second try after a lost answer, starts no second instance.
  const [idempotencyKey, setKey] = useState(randomKey);

  async function start(event: Event): Promise<void> {
    event.preventDefault();
    if (isBusy) return;
    setRefusal('');
    setBusy(true);
    try {
      const value = parseInput(input.current?.value ?? '');
      const { id } = await api.start(workflow, value, { idempotencyKey });
      // The user may have left by now.
      if (input.current) goTo({ instance: id });
    } catch (error) {
      setRefusal(messageOf(error));
    }
    setBusy(false);
  }
  if (useContext(ReadOnly)) return null;
  return (
    <Card title="Start an instance">
      <form
        class="start"
        onSubmit={(event) => void start(event)}
        onInput={() => {
          setKey(randomKey);
        }}
      >
        <label class="muted">
          Input, as JSON <textarea ref={input} rows={4} spellcheck={false} placeholder="null" />
        </label>
        <button class="primary" aria-disabled={isBusy}>
          {isBusy ? 'Starting…' : 'Start'}
        </button>
        <Refusal text={refusal} />
      </form>
    </Card>
  );
}
