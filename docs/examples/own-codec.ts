import { pull, run, sink } from 'rx-sluice';
import { linesOf, readWith, writeWith, type FileCodec, type FileLocation } from 'rx-sluice/files';

// A place: bytes in memory, which its name says are gzip.
let stored: Uint8Array[] = [];
const memory: FileLocation = {
  name: 'readings.txt.gz',
  read: () => stored,
  open({ append }) {
    if (!append) stored = [];
    return { write: (bytes) => stored.push(bytes), close: () => undefined };
  },
};

// A format: a number on each line.
const numbers = {
  async *decode(input) {
    let line = 0;
    for await (const lines of linesOf(input)) {
      for (const text of lines) {
        line++;
        if (/^-?\d+(\.\d+)?$/.test(text)) yield [Number(text)];
        else await input.reject({ line, text }, 'this is not a number.');
      }
    }
  },
  encoder: () => ({ encode: (records) => records.map((number) => `${number}\n`).join('') }),
} satisfies FileCodec<number>;

await run(pull([[21.5, 22], [19]]).pipe(writeWith(numbers, memory)));
await run(readWith(numbers, memory).pipe(sink((records) => console.log(records))));

// Prints:
// [ 21.5, 22, 19 ]
