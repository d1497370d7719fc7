// Damaged input to the parsers of what servers send, stores keep and headers say.
import fc from 'fast-check';
import { it } from 'vitest';
import { TEXTS } from './inputs/texts.js';
import { kafkaReplies, pgoutputMessages } from './inputs/wire.js';
import { demandClear } from './refusal.js';
import { sandbox } from './sandbox.js';
import { NO_TIMEOUT, search } from './search.js';

const INPUTS = {
  kafka: fc.record({ bytes: kafkaReplies }),
  pgoutput: fc.record({ bytes: pgoutputMessages }),
  ...TEXTS,
};

/** How each parser may refuse. Its caller adds the place. The others always give a value. */
const REFUSALS = {
  kafka: /^SluiceError: a batch is damaged/,
  pgoutput: /^DatabaseError: The server has sent a /,
  json: /^SyntaxError: line \d+, column \d+: /,
  state: /^StateError: test: the stored state /,
  checkpoint: /^(File|Page|State)Error: /,
  link: /^PageError: test: /,
  time: /^TimeError: test: /,
  numberColumn: /^RangeError: /,
  timeColumn: /^RangeError: /,
  arrayColumn: /^RangeError: /,
  // The first is from pg's parser of arrays.
  postgresValue: /^(Error: array dimension|SyntaxError: |RangeError: )/,
  partition: /^SluiceError: test: /,
};

// One test, since each would start a process.
it('each parser gives a value or a clear error', NO_TIMEOUT, async () => {
  const parse = sandbox('parsers', 'parse');
  for (const [parser, inputs] of Object.entries(INPUTS)) {
    const named = inputs.map((input) => ({ parser, ...input }));
    await search(named, async (input) => {
      const { error } = await parse(input);
      if (!error) return;
      const refusal = `${error.name}: ${error.message}`;
      if (!REFUSALS[parser]?.test(refusal)) throw new Error(error.stack.slice(0, 1500));
      // For a cell that is no integer, the engine's own words are clear.
      if (!/^SyntaxError: Cannot convert [^]* to a BigInt/.test(refusal))
        demandClear(error.message);
    });
  }
});
