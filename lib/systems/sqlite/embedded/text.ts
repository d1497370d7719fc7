// When libsql reads text, it cuts it at a NUL, and aborts the process at bytes that are not UTF-8.
// So SQLite turns all text into hex digits, which costs less than finding out which text is safe.

/** Wraps a select of `width` columns. `probe` has the select's own columns, and reads nothing. */
export function textSafeSelect(select: string, width: number): { sql: string; probe: string } {
  const from = `select * from (${select.trimEnd().replace(/;$/, '')}\n)`;
  const columns = Array.from({ length: width }, (_, index) => `c${index}`);
  return {
    // The offset keeps SQLite from copying the select's expressions into each place that uses them.
    sql:
      `with "rx-sluice rows"(${columns.join()}) as (${from} limit -1 offset 0) ` +
      `select ${columns.map(textSafe).join()} from "rx-sluice rows"`,
    probe: `${from} limit 0`,
  };
}

function textSafe(column: string): string {
  return `case typeof(${column}) when 'text' then hex(${column}) else ${column} end`;
}

const decoders = new Map<string, InstanceType<typeof TextDecoder>>();

/** Gives back the text of a cell that `textSafeSelect` read. Throws unless it is in `encoding`. */
export function decodeText(cell: string, encoding: string): string {
  const decoder =
    decoders.get(encoding) ?? new TextDecoder(encoding, { fatal: true, ignoreBOM: true });
  decoders.set(encoding, decoder);
  return decoder.decode(Buffer.from(cell, 'hex'));
}
