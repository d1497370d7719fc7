import { iterate, parallel, pull } from 'rx-sluice';

// Stands for a model's API, which says what a call has used.
async function complete(prompt: string) {
  return { text: prompt.toUpperCase(), usage: { tokens: 2 * prompt.length } };
}

const answers = pull(['one', 'two']).pipe(
  parallel(complete, {
    rateLimit: [
      { limit: 500, perMs: 60_000 },
      {
        limit: 30_000,
        perMs: 60_000,
        cost: (prompt) => prompt.length + 1000,
        actualCost: (answer) => answer.usage.tokens,
      },
    ],
    retry: { attempts: 5 },
    ordered: true,
  }),
);

for await (const { text } of iterate(answers)) console.log(text);

// Prints:
// ONE
// TWO
