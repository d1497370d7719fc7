import type { SourceContext } from '../../../io/connector/source.js';
import { markLeftOut } from '../../../io/values/left-out.js';
import type { ValueForm } from '../../sql/portal.js';
import type { Field } from '../client/pg-internals.js';
import { columnOf, mendField, type ReadColumn } from '../reading/values.js';
import type { Cells } from './change.js';

type Row = Record<string, unknown>;
type Parse = (text: string) => unknown;

interface Parsers {
  getTypeParser(type: number): Parse;
}

/** How one reader makes values. */
export interface Reading {
  readonly form: ValueForm;
  readonly declare: SourceContext['declare'];
}

/** Makes rows of the server's texts, with the values that `readSql` gives. */
export class RowMaker {
  readonly #columns: readonly (ReadColumn & { readonly parse: Parse | undefined })[];
  /** A copy of it has every column as its own, even `__proto__`. */
  readonly #empty: Row;

  constructor(client: Parsers, fields: readonly Field[], { form, declare }: Reading) {
    this.#columns = fields.map((field) => {
      const { name, type, mend, needsOnlyText } = columnOf(field, form);
      const parse = needsOnlyText ? undefined : client.getTypeParser(field.dataTypeID);
      return { name, type, mend, parse };
    });
    this.#empty = Object.fromEntries(fields.map(({ name }) => [name, null]));
    declare(this.#columns.flatMap(({ name, type }) => (type ? [[name, type]] : [])));
  }

  of(cells: Cells): Row {
    const columns = this.#columns;
    const row = { ...this.#empty };
    let leftOut: string[] | undefined;
    for (let at = 0; at < columns.length; at++) {
      const column = columns[at] as (typeof columns)[number];
      const text = cells[at];
      if (text === undefined) (leftOut ??= []).push(column.name);
      if (typeof text !== 'string') continue;
      if (column.parse) row[column.name] = column.parse(text);
      if (column.mend) mendField(row, column, text);
    }
    if (!leftOut) return row;
    for (const name of leftOut) Reflect.deleteProperty(row, name);
    markLeftOut(row, leftOut);
    return row;
  }

  /** For a dead letter, when a parser has failed. */
  textsOf(cells: Cells): Row {
    return Object.fromEntries(this.#columns.map(({ name }, at) => [name, cells[at]]));
  }
}
