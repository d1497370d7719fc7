import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import * as z from 'zod';
import { messageOf } from '../../../../base/errors.js';
import { importModule } from '../../../../base/import-module.js';
import { noteOf, withNote } from '../../../../base/note.js';
import { suggest } from '../../../../config/documents/suggest.js';
import { inheritInternal } from '../../../../config/records/internal.js';
import { Rejection, type JobRecord } from '../../../../config/records/record.js';
import { isList, isRecord, kindOf } from '../../../../config/records/values.js';
import { defineBlock, type Outcome, type TransformPlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';

const moduleOptions = z.strictObject({
  path: z.string().min(1).describe("The module's file, from the project's folder."),
  export: z.string().min(1).default('default').describe('The name of the function in it.'),
  options: z
    .unknown()
    .optional()
    .describe('Any value, passed as `options` in the second argument of the function.'),
  writes: z
    .boolean()
    .default(false)
    .describe('The function changes something outside the job, so a preview does not call it.'),
});

export const userModule = defineBlock({
  name: 'module',
  kind: 'transform',
  summary:
    'Calls your function with a copy of each record and `{ options, signal }`. It returns or ' +
    'resolves to a record, an array of records, or null to drop the record.',
  options: moduleOptions,
  plan: planModule,
});

type ModuleOptions = z.infer<typeof moduleOptions>;

type Handler = (record: JobRecord, context: { options: unknown; signal: AbortSignal }) => unknown;

async function planModule(settings: ModuleOptions, context: BlockContext): Promise<TransformPlan> {
  const handle = await loadHandler(settings, context);
  const { options = {}, writes } = settings;
  return {
    writes,
    callsOut: writes,
    goesOneByOne: true,
    async transform(records, { signal }) {
      const outcomes: Outcome[] = [];
      for (const record of records) {
        signal.throwIfAborted();
        try {
          const result = handle(copyOf(record) as JobRecord, { options, signal });
          outcomes.push(toOutcome(isRecord(result) ? result : await result, record));
        } catch (error) {
          if (signal.aborted || isOutage(error)) throw error;
          outcomes.push(new Rejection(error));
        }
      }
      return outcomes;
    },
  };
}

async function loadHandler(settings: ModuleOptions, context: BlockContext): Promise<Handler> {
  const file = resolve(context.job.dir, settings.path);
  if (!existsSync(file)) context.refuse(['path'], `There is no file ${file}.`);
  const namespace = (await importModule(pathToFileURL(file).href).catch((error: unknown) =>
    context.refuse(['path'], `The module failed to load: ${messageOf(error)}`),
  )) as JobRecord;
  // The exports of a CommonJS module are the default export of its namespace.
  const all = [...Object.entries(namespace), ...Object.entries(namespace.default ?? {})];
  const handlers = new Map(all.filter(([, value]) => typeof value === 'function'));
  const name = settings.export;
  return (
    (handlers.get(name) as Handler | undefined) ??
    context.refuse(
      [name === 'default' ? 'path' : 'export'],
      `The module exports no function as '${name}'. ${suggest(name, [...handlers.keys()])}`,
    )
  );
}

function toOutcome(result: unknown, original: JobRecord): Outcome {
  if (result === null || (isList(result) && result.length === 0)) return undefined;
  if (result === undefined) {
    throw new TypeError('The function returned nothing. Return the record, or null to drop it.');
  }
  const accept = (value: unknown): JobRecord => {
    if (isRecord(value)) return inheritInternal(value, original);
    throw new TypeError(`The function returned ${kindOf(value)} in the place of a record.`);
  };
  return isList(result) ? result.map(accept) : accept(result);
}

const OUTAGE_CODE =
  /^(E(CONN|HOST|NET)\w+|ETIMEDOUT|EPIPE|ENOTFOUND|EAI_AGAIN|UND_ERR_(SOCKET|\w+_TIMEOUT))$/;

/** A lost connection is no record's fault. `fetch` and many clients keep its code in `cause`. */
function isOutage(error: unknown): boolean {
  const causes = [error, (error as Error | null | undefined)?.cause];
  return causes.some(
    (cause) => cause instanceof Error && 'code' in cause && OUTAGE_CODE.test(String(cause.code)),
  );
}

/** `structuredClone` is slower, and would turn a Buffer into a bare Uint8Array. */
function copyOf(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const note = noteOf(value);
  if (isList(value)) return withNote(value.map(copyOf), note);
  if (value instanceof Date) return withNote(new Date(value), note);
  if (value instanceof Uint8Array) return Buffer.from(value);
  if (!isRecord(value)) return value;
  const copy = { ...value };
  for (const key of Object.keys(copy)) copy[key] = copyOf(copy[key]);
  return withNote(copy, note);
}
