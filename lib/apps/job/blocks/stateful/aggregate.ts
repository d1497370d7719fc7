import { map, pipe } from 'rxjs';
import { aggregate } from '../../../../../operators/aggregate.js';
import { messageOf } from '../../../../base/errors.js';
import type { Path } from '../../../../config/documents/tree.js';
import { fieldPath } from '../../../../config/records/field-path.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { parseJson } from '../../../../io/json/parse-json.js';
import type { TimeWindow, WindowResult } from '../../../../strategies/time/aggregate-options.js';
import { timeReader } from '../../../../strategies/time/event-time.js';
import type { StepState, Transform, TransformPlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { columnOf, isEmpty, keyText, withColumns, type Column } from './columns.js';
import { FOLDS } from './functions.js';
import type { AggregateSettings } from './options.js';

/** What the windows need of a record. A session stores this, and not the whole. */
interface Reading extends JobRecord {
  readonly key: string;
  readonly time: number;
  readonly values: unknown[];
}

const BOUNDS = ['window_start', 'window_end'];
const EVERY_RECORD: Column = { name: 'record', of: (records) => records.map(() => true) };
const NO_TIME: Column = { name: 'time', of: (records) => records.map(() => 0) };
const MILLISECONDS = /^-?\d+(\.\d+)?$/;

export async function planAggregate(
  options: AggregateSettings,
  context: BlockContext,
): Promise<TransformPlan> {
  const { key = [], time, window, results } = options;
  const parts = [key].flat();
  const keyFields = parts.map((part) => (typeof part === 'string' ? part : part.field));
  const fields = [...keyFields, ...(window ? BOUNDS : []), ...results.map(({ field }) => field)];
  check(options, fields, context);

  const keys = await Promise.all(parts.map((part, at) => columnOf(part, context, ['key', at])));
  const clock = time ? await columnOf(time, context, ['time']) : NO_TIME;
  const folds = await Promise.all(
    results.map(async ({ function: name, of }, at) => ({
      fold: FOLDS[name],
      ofNone: name === 'count' ? 0 : null,
      column: of ? await columnOf(of, context, ['results', at, 'of']) : EVERY_RECORD,
    })),
  );
  const timeOf = timeReader(context.label);
  const origins = new WeakMap<object, JobRecord>();

  function read(values: unknown[], record: JobRecord): Reading {
    const at = values[keys.length];
    if (at === undefined)
      throw new TypeError(`The record has no field '${clock.name}' for its time.`);
    const reading = {
      key: keyText(keys, values),
      time: timeOf(typeof at === 'string' && MILLISECONDS.test(at) ? Number(at) : at),
      values: folds.map(({ fold, column }, index) => {
        const value = values[keys.length + 1 + index];
        return isEmpty(value) ? null : fold.read(value, column.name);
      }),
    };
    origins.set(reading, record);
    return reading;
  }

  const reduce = (totals: unknown[], { values, time: at }: Reading): unknown[] =>
    folds.map(({ fold }, index) =>
      values[index] === null ? totals[index] : fold.add(totals[index], values[index], at),
    );

  const paths = fields.map(fieldPath);
  function recordOf({ key: json, start, end, value }: WindowResult<string, unknown[]>): JobRecord {
    const cells = [
      ...(parseJson(json) as unknown[]),
      ...(window ? [start, end].map((ms) => new Date(ms).toISOString()) : []),
      ...folds.map(({ fold, ofNone }, at) =>
        value[at] === null ? ofNone : fold.result(value[at]),
      ),
    ];
    return paths.reduce<JobRecord>((record, { set }, at) => set(record, cells[at]), {});
  }

  const original = (reading: Reading): JobRecord => origins.get(reading) ?? reading;
  const { size_ms: sizeMs, every_ms: everyMs, gap_ms: gapMs } = window ?? { size_ms: 1 };
  const stage: StepState['stage'] = ({ name, onError, onLate }) =>
    pipe(
      map((reading) => reading as Reading),
      aggregate({
        name,
        key: (reading: Reading) => reading.key,
        time: (reading) => (window ? reading.time : 0),
        window: { sizeMs, everyMs, gapMs } as TimeWindow,
        graceMs: options.grace_ms,
        idleMs: options.idle_ms,
        initial: (): unknown[] => folds.map(() => null),
        reduce,
        onError: (letter) => onError({ ...letter, value: original(letter.value) }),
        onLate: (reading) => onLate(original(reading), reading.time),
      }),
      map(recordOf),
    );
  try {
    stage({ name: context.label, onError: () => undefined, onLate: () => undefined });
  } catch (error) {
    const problem = messageOf(error).replace(/^aggregate: /, '');
    context.refuse(['window'], problem.replace(/(?<=[a-z])Ms\b/g, '_ms'));
  }

  const readAll = withColumns([...keys, clock, ...folds.map(({ column }) => column)], read);
  const unseen = new Set(folds.map(({ column }) => column));
  // A sparse field is null, and so a misspelt one would pass unnoticed.
  const transform: Transform = (records, call) => {
    for (const column of records.length > 0 ? unseen : []) {
      unseen.delete(column);
      if (column.of(records).some((value) => value !== undefined)) continue;
      context.log.warn(`${context.label}: the first records have no field '${column.name}'.`);
    }
    return readAll(records, call);
  };

  const cure = window ? 'Give grace_ms' : 'Give time, window and grace_ms';
  return {
    isSingle: true,
    transform,
    state: {
      stage,
      shape: [1, parts, time, window, results.map((result) => [result.function, result.of])],
      waitsForEnd:
        options.grace_ms === undefined && `${cure}, so that windows close as time passes.`,
    },
  };
}

function check(options: AggregateSettings, fields: string[], { refuse }: BlockContext): void {
  const refuseIf = (isWrong: unknown, path: Path, problem: string): void => {
    if (isWrong) refuse(path, problem);
  };
  const { window, time, results } = options;
  refuseIf(
    window && !time,
    ['window'],
    "A window needs 'time', which says when a record happened.",
  );
  refuseIf(!window && options.grace_ms !== undefined, ['grace_ms'], "It needs a 'window'.");
  results.forEach(({ function: name, of }, at) => {
    refuseIf(!of && name !== 'count', ['results', at], `${name} needs 'of', such as a field.`);
  });
  fields.forEach((field, at) => {
    const isWithin = (a: string, b: string): boolean => `${a}.`.startsWith(`${b}.`);
    const other = fields.slice(0, at).find((one) => isWithin(one, field) || isWithin(field, one));
    const result = at - (fields.length - results.length);
    const path = result < 0 ? ['key'] : ['results', result, 'field'];
    refuseIf(other, path, `Each record of the result already has the field '${other}'.`);
  });
}
