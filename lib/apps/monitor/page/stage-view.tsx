import type { TargetedInputEvent, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { StageFrame } from '../model/frame.js';
import { count, duration, moment, percent } from './format.js';
import type { RunProps } from './history.js';
import { Card, fact, Refusal } from './parts.js';
import { send } from './server.js';

interface StageProps extends RunProps {
  readonly stage: StageFrame;
  readonly onFocus: (stage: string) => void;
}

/** The figures of the selected stage, and a form for what `tune` can change in it. */
export function StageView({ run, canChange, hasControls, stage, onFocus }: StageProps): VNode {
  const { latencyMs, hotKey, lag, limited, keyBound, watermark, keys, late, step } = stage;
  const [behind] = Object.entries(stage.lags ?? {}).sort(([, a], [, b]) => b - a);
  // What the user has typed, which live figures must not overwrite.
  const [typed, setTyped] = useState<Record<string, string>>({});
  const [refusal, setRefusal] = useState('');

  function onInput({ currentTarget: { name, value } }: TargetedInputEvent<HTMLInputElement>): void {
    setTyped({ ...typed, [name]: value });
  }
  async function tune(event: Event): Promise<void> {
    event.preventDefault();
    const numbers = Object.entries(typed).map(([name, text]) => [name, Number(text)] as const);
    const settings = Object.fromEntries(numbers);
    const reason = await send('tune', run, { stage: stage.name, settings });
    setRefusal(reason);
    if (reason === '') setTyped({});
  }

  const fields = Object.entries(stage.settings).map(([name, value]) => (
    <label key={name}>
      {name}
      <input
        type="number"
        min="1"
        required
        {...{ name, onInput }}
        value={typed[name] ?? String(value)}
      />
    </label>
  ));
  return (
    <Card title={`${stage.name}, in detail`}>
      <dl class="facts">
        {fact('Records in', count(stage.recordsIn))}
        {fact(step ? 'Processed' : 'Records out', count(stage.recordsOut))}
        {step && fact('Filtered', count(step.filtered))}
        {step ? fact('Rejected', count(step.rejected)) : fact('Failed', count(stage.failed))}
        {fact('Retried', count(stage.retried))}
        {!step && fact('Dropped', count(stage.dropped))}
        {fact('p50', duration(latencyMs?.p50))}
        {fact('p99', duration(latencyMs?.p99))}
        {fact('CPU', percent(stage.cpu))}
        {limited > 0 &&
          fact(stage.kind === 'source' ? 'Awaiting acks' : 'Rate-limited', percent(limited))}
        {keyBound > 0 && fact('Behind a key', percent(keyBound))}
        {hotKey && fact('Hot key', `${String(hotKey.key)} (${percent(hotKey.share)})`)}
        {lag !== undefined && fact('Lag', count(lag))}
        {behind && fact('Furthest behind', `${behind[0]} (${count(behind[1])})`)}
        {watermark !== undefined && fact('Watermark', moment(watermark))}
        {keys !== undefined && fact('Keys held', count(keys))}
        {late !== undefined && fact('Late', count(late))}
      </dl>
      <form
        class="tuning"
        hidden={!hasControls}
        onSubmit={(event) => void tune(event)}
        onFocusIn={() => {
          onFocus(stage.name);
        }}
      >
        <fieldset disabled={!canChange}>
          {fields}
          {fields.length > 0 && <button>Tune</button>}
          {stage.keepsOrder ? (
            <span class="muted">
              It has one slot, to keep the order of its records. For more, give it{' '}
              {step ? 'shard_by' : 'a key'}.
            </span>
          ) : (
            fields.length === 0 && <span class="muted">Nothing here can be tuned.</span>
          )}
        </fieldset>
      </form>
      <Refusal text={refusal} />
    </Card>
  );
}
