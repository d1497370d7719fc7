import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { run, sink } from 'rx-sluice';
import { readFiles } from 'rx-sluice/files';
import * as z from 'zod';

const folder = mkdtempSync(join(tmpdir(), 'orders-'));
function put(name: string, text: string): void {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), text);
}

const Order = z.object({ day: z.iso.date(), id: z.coerce.number() });
const orders = readFiles(`${folder}/**/*.{csv,jsonl}`, {
  decode: Order.parse,
  checkpoint: `${folder}/checkpoint.json`,
  onError: ({ value }) => console.log(`Set aside line ${value.line}: ${value.text}`),
});
const print = sink((batch: z.infer<typeof Order>[]) => console.log(batch));

put('day=2026-03-04/a.csv', 'id,item\n1,bolt\ntwo,nut\n');
await run(orders.pipe(print));
put('day=2026-03-05/a.jsonl', '{"id": 3}\n');
await run(orders.pipe(print));
rmSync(folder, { recursive: true });

// Prints:
// Set aside line 3: two,nut
// [ { day: '2026-03-04', id: 1 } ]
// [ { day: '2026-03-05', id: 3 } ]
