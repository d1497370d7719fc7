import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { iterate, pull, run, sequential, unbatch } from 'rx-sluice';
import { deadLetterFile, parseJson, readJsonLines } from 'rx-sluice/files';

const folder = mkdtempSync(join(tmpdir(), 'letters-'));
const path = join(folder, 'rejected.jsonl');

const toCents = ({ price }: { price: string }) => BigInt(price) * 100n;
await run(
  pull([{ price: '12' }, { price: 'free' }]).pipe(
    sequential(toCents, { name: 'toCents', onError: deadLetterFile(path) }),
  ),
);

type Letter = { stage: string; errorMessage: string; value: string };
for await (const letter of iterate(readJsonLines<Letter>(path).pipe(unbatch()))) {
  console.log(`${letter.stage}: ${letter.errorMessage}`, parseJson(letter.value));
}
rmSync(folder, { recursive: true });

// Prints:
// toCents: Cannot convert free to a BigInt { price: 'free' }
