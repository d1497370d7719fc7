import { messageOf, SluiceError } from '../../../base/errors.js';
import { decoder } from '../../../io/connector/decode.js';
import type { SourceContext } from '../../../io/connector/source.js';
import { leftOutOf, markLeftOut } from '../../../io/values/left-out.js';
import type { PostgresChange } from './change.js';
import type { ChangeSettings } from './options.js';
import type { Draft } from './page.js';

/** The records of a page. */
export interface Made {
  readonly records: readonly unknown[];
  /** For each of them, how many drafts are done once it is. */
  readonly counts: readonly number[];
}

const placeOf = ({ op, table, position }: PostgresChange): string =>
  `the ${op} in ${table} at ${position}`;

function changeOf({ op, table, rows, cells, before, position }: Draft): PostgresChange {
  const row = rows.of(cells);
  const old = before === cells ? row : before && rows.of(before);
  const change = { op, table: table.name, row, before: old, position };
  // A sink is told even if the user makes a row of their own for it.
  const leftOut = leftOutOf(row);
  if (leftOut) markLeftOut(change, leftOut);
  return change;
}

/** Gives what makes records of drafts. One that a parser or `decode` fails on meets `onError`. */
export function recordMaker(
  context: SourceContext,
  settings: ChangeSettings,
): (drafts: readonly Draft[]) => Promise<Made> {
  const decode = (settings.decode ?? settings.id) && decoder(context, settings, placeOf);

  function reject({ op, table, rows, cells, position }: Draft, cause: unknown): Promise<void> {
    const change = { op, table: table.name, row: rows.textsOf(cells), before: undefined, position };
    const told = `${context.name}: ${placeOf(change)} cannot be parsed: ${messageOf(cause)}`;
    return context.reject(change, new SluiceError(told, { cause }), settings.onError);
  }

  return async (drafts) => {
    const [records, counts]: [unknown[], number[]] = [[], []];
    for (let at = 0; at < drafts.length; at++) {
      let change: PostgresChange;
      try {
        change = changeOf(drafts[at] as Draft);
      } catch (cause) {
        await reject(drafts[at] as Draft, cause);
        continue;
      }
      if (decode) records.push(...(await decode([change])));
      else records.push(change);
      if (records.length > counts.length) counts.push(at + 1);
    }
    return { records, counts };
  };
}
