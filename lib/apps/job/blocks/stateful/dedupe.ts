import { map, pipe } from 'rxjs';
import { dedupe } from '../../../../../operators/dedupe.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { LONGEST_SPAN_MS } from '../../../../strategies/time/options.js';
import type { TransformPlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { columnOf, isEmpty, keyText, withColumns } from './columns.js';
import type { DedupeSettings } from './options.js';

interface Keyed extends JobRecord {
  readonly id: string;
  readonly record: JobRecord;
}

export async function planDedupe(
  { key, ttl_ms: ttlMs }: DedupeSettings,
  context: BlockContext,
): Promise<TransformPlan> {
  const parts = [key].flat();
  const columns = await Promise.all(
    parts.map((part, at) => columnOf(part, context, Array.isArray(key) ? ['key', at] : ['key'])),
  );

  function keyed(values: unknown[], record: JobRecord): Keyed {
    const id = keyText(columns, values);
    // Or all such records would be one, and all but the first would be dropped.
    if (values.every(isEmpty)) throw new TypeError('Its key is empty.');
    return { id, record };
  }

  return {
    isSingle: true,
    transform: withColumns(columns, keyed),
    state: {
      shape: [1, parts, ttlMs === undefined],
      outlivesInput: ttlMs !== undefined,
      waitsForEnd: ttlMs === undefined && 'Give ttl_ms, which says how long a key is remembered.',
      stage: ({ name, state, onError }) =>
        pipe(
          map((value) => value as Keyed),
          dedupe({
            name,
            state,
            id: ({ id }: Keyed) => id,
            ttlMs: ttlMs ?? LONGEST_SPAN_MS,
            onError: (letter) => onError({ ...letter, value: letter.value.record }),
          }),
          map(({ record }) => record),
        ),
    },
  };
}
