import { MOST_BYTES } from '../../../base/size.js';
import type { Session, ValueForm } from '../../sql/portal.js';
import { wireOf, type Listener } from '../client/pg-internals.js';
import { columnOf, mendField, type ReadColumn } from './values.js';

type Row = Record<string, unknown>;
type PgWire = Awaited<ReturnType<typeof wireOf>>;

/** A result far larger than it was expected to be is taken in parts, with the socket paused between. */
const PART_BYTES = 2 * MOST_BYTES;

/** Runs a statement as the client would, and then mends its values from the text that they came as. */
export class PgResult {
  columns: (ReadColumn & { readonly at: number })[] = [];
  isWhole = false;
  #mended: PgResult['columns'] = [];
  readonly #texts: (string | null)[] = [];
  #bytes = 0;
  #onFull: (() => void) | undefined;
  readonly #rest: Promise<Row[]>;

  private constructor(
    private readonly wire: PgWire,
    form: ValueForm,
    send: () => Promise<Row[]>,
  ) {
    this.#rest = wire ? wire.listening(this.#listener(form), send) : send();
    // It may fail between two parts.
    this.#rest.catch(() => undefined);
  }

  static async of(
    { connection, send }: Session,
    form: ValueForm,
    sql: string,
    parameters?: readonly unknown[],
  ): Promise<PgResult> {
    return new PgResult(await wireOf(connection), form, () => send<Row>(sql, parameters));
  }

  async all(): Promise<Row[]> {
    return this.#mend(await this.#rest);
  }

  async nextPart(): Promise<Row[]> {
    const flow = this.wire?.flow;
    const full = new Promise<undefined>((resolve) => {
      this.#onFull = () => {
        flow?.pause();
        if (flow) resolve(undefined);
      };
    });
    this.#bytes = 0;
    flow?.resume();
    const rest = await Promise.race([this.#rest, full]);
    // The end may have come in the same chunk as the row that filled the part.
    const part = rest ?? flow?.takeRows();
    if (part) this.isWhole = rest !== undefined;
    if (part && !rest) return this.#mend(part);
    flow?.resume();
    this.isWhole = true;
    return this.all();
  }

  /** Drops what is left, so that the connection can go on. */
  drop(): void {
    this.#onFull = () => {
      this.wire?.flow?.takeRows();
      this.#texts.length = 0;
    };
    this.wire?.flow?.resume();
  }

  #listener(form: ValueForm): Listener {
    return {
      onFields: ({ fields }) => {
        // Of two columns with one name, a row has the last.
        const byName = new Map(
          fields.map((field, at) => [field.name, { ...columnOf(field, form), at }]),
        );
        this.columns = [...byName.values()];
        this.#mended = this.columns.filter(({ mend }) => mend);
      },
      onRow: ({ fields: cells, length }) => {
        for (const { at, needsOnlyText } of this.#mended) {
          this.#texts.push(cells[at] as string | null);
          if (needsOnlyText) cells[at] = null;
        }
        if ((this.#bytes += length) > PART_BYTES) this.#onFull?.();
      },
    };
  }

  #mend(rows: Row[]): Row[] {
    const texts = this.#texts.splice(0, rows.length * this.#mended.length);
    let next = 0;
    for (const row of rows) {
      for (const column of this.#mended) {
        const text = texts[next++];
        if (typeof text === 'string') mendField(row, column, text);
      }
    }
    return rows;
  }
}
