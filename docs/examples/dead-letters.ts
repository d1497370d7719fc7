import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pull, run, sequential, sink, unbatch } from 'rx-sluice';
import { deadLetterFile, readDeadLetters } from 'rx-sluice/files';

const folder = mkdtempSync(join(tmpdir(), 'letters-'));
const path = join(folder, 'rejected.jsonl');

const toCents = ({ price }: { price: string }) => BigInt(price) * 100n;
await run(
  pull([{ price: '12' }, { price: 'free' }]).pipe(
    sequential(toCents, { name: 'toCents', onError: deadLetterFile(path) }),
  ),
);

const mended = readDeadLetters(path, {
  stage: 'toCents',
  checkpoint: `${path}.sent`,
  decode: ({ value }) => ({ price: (value as { price: string }).price.replace('free', '0') }),
});
await run(
  mended.pipe(
    unbatch(),
    sequential(toCents),
    sink((cents) => console.log(cents)),
  ),
);
rmSync(folder, { recursive: true });

// Prints:
// 0n
