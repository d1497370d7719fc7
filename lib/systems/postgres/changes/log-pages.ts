// Makes changes of the log's entries.
import { MOST_BYTES } from '../../../base/size.js';
import type { Cells } from './change.js';
import type { LargeValues } from './large-values.js';
import type { Draft, Page } from './page.js';
import type { Entry, RowEntry } from './pgoutput.js';
import { later, positionAt, type Lsn, type Position, type Progress } from './progress.js';
import type { Shape, Shapes } from './shapes.js';
import { orderOf, type Snapshot } from './snapshot.js';

export interface LogReading {
  readonly take: () => Promise<Entry[]>;
  readonly shapes: Shapes;
  readonly largeValues: LargeValues;
  readonly wholeRows: boolean;
  /** It ends before what was committed there. `take` may change that. */
  readonly until: () => Lsn | undefined;
  /** The one that follows, and has the rows that are not yet copied. */
  readonly snapshot: Snapshot | undefined;
  /** A run before this one may have given rows past the bookmark. */
  readonly mayHaveGivenMore: boolean;
}

interface LogDraft extends Draft {
  readonly shape: Shape;
  readonly entry: RowEntry;
  /** All that was logged of its row. */
  readonly logged: Cells;
  readonly after: Position;
}

export async function* logPages(from: Progress, reading: LogReading): AsyncGenerator<Page> {
  const { shapes, snapshot } = reading;
  let { position } = from;
  let drafts: LogDraft[] = [];

  async function* flush(): AsyncGenerator<Page> {
    // A transaction comes again from its start, and a change of key may have been given in part.
    const first = drafts.findIndex((draft) => draft.position > from.position);
    const fresh = first < 0 ? [] : drafts.slice(first);
    position = later(position, from.position);
    drafts = [];
    const kept = snapshot ? await besideSnapshot(fresh, from, snapshot, reading) : fresh;
    yield* filled(kept, { ...from, position }, reading);
  }

  for (let until = reading.until(); !until || position < positionAt(until);) {
    const entries = await reading.take();
    until = reading.until();
    for (const entry of entries) {
      if (until && entry.lsn >= until) {
        position = positionAt(until);
        break;
      }
      if (entry.kind === 'row') {
        const known = shapes.known.get(entry.relation);
        const shape = known === undefined ? await shapes.learn(entry.relation) : known;
        if (shape) addDrafts(drafts, entry, shape);
      } else if (entry.kind === 'truncate' && entry.position > from.position) {
        yield* flush();
        const emptied = await shapes.emptiedBy(entry.relations);
        yield { drafts: [], emptied, end: { ...from, position: entry.after } };
      }
      // A keepalive may name an earlier place than the commit just before it.
      position = entry.kind === 'passage' ? later(position, entry.after) : entry.after;
    }
    yield* flush();
  }
}

function addDrafts(drafts: LogDraft[], entry: RowEntry, shape: Shape): void {
  const { old, cells, relation, position, after } = entry;
  const { table, keyAt } = shape;
  let isMoved = false;
  if (old && cells) {
    for (const at of relation.isFull ? cells.keys() : keyAt) {
      if (cells[at] === undefined) cells[at] = old[at];
    }
    isMoved = keyAt.some((at) => cells[at] !== old[at]);
  }
  if (old && (!cells || isMoved)) {
    const first = positionAt(entry.lsn, entry.step - 1);
    const known = relation.isFull ? old : keyAt.map((at) => old[at]);
    drafts.push({
      op: 'delete',
      table,
      position: first,
      rows: relation.isFull ? shape.rows : shape.keys,
      cells: known,
      before: known,
      shape,
      entry,
      logged: old,
      after: cells ? first : after,
    });
  }
  if (!cells) return;
  const op = entry.isInsert || isMoved ? 'create' : 'update';
  const before = op === 'update' && relation.isFull ? old : undefined;
  const { rows } = shape;
  drafts.push({ op, table, position, rows, cells, before, shape, entry, logged: cells, after });
}

/**
 * Before a snapshot goes on, the rows that were given are brought up to its time. It has the others
 * as they are then, so their changes are passed over. But it cannot tell of a row that an earlier run
 * gave and never finished, and that is gone now. So those deletes stay, with no `before`.
 */
async function besideSnapshot(
  drafts: readonly LogDraft[],
  { copied, bookmark }: Progress,
  snapshot: Snapshot,
  { mayHaveGivenMore }: LogReading,
): Promise<LogDraft[]> {
  const asked = drafts.filter(({ table }) => table.oid === bookmark?.table);
  const keys = asked.map(({ table, shape, logged }) =>
    orderOf(table).map(({ name }) => logged[shape.fields.findIndex((one) => one.name === name)]),
  );
  const answers = bookmark && keys.length > 0 ? await snapshot.arePassed(bookmark, keys) : [];
  const passed = new Set(asked.filter((_, at) => answers[at]));
  return drafts.flatMap((draft) => {
    if (copied.includes(draft.table.oid) || passed.has(draft)) return [draft];
    return draft.op === 'delete' && mayHaveGivenMore ? [{ ...draft, before: undefined }] : [];
  });
}

/** Gives the drafts with the large values that they need, in pages that those do not make too large. */
async function* filled(
  drafts: LogDraft[],
  end: Progress,
  { largeValues, wholeRows }: LogReading,
): AsyncGenerator<Page> {
  let bytes = 0;
  for (let at = 0; at < drafts.length; at++) {
    const { op, cells, shape, entry, after } = drafts[at] as LogDraft;
    const needsAll = op === 'create' || (op === 'update' && wholeRows);
    if (!needsAll || !cells.includes(undefined)) continue;
    bytes += await largeValues.fill(shape, cells, entry.transaction);
    if (bytes < MOST_BYTES) continue;
    yield pageOf(drafts.splice(0, at + 1), { ...end, position: after });
    [at, bytes] = [-1, 0];
  }
  yield pageOf(drafts, end);
}

function pageOf(drafts: readonly LogDraft[], end: Progress): Page {
  const positions = drafts.map((draft) => draft.after);
  return {
    drafts,
    end,
    after: (count) => ({ ...end, position: positions[count - 1] as Position }),
  };
}
