import { parallel, pull, run, shard } from 'rx-sluice';
import { concatMap, count, lastValueFrom, mergeMap, range } from 'rxjs';
import { transform } from 'streaming-iterables';
import { emitted, perSecond } from './measure.js';

const concurrency = 16;
const step = async (n) => n + 1;

/** Ways to pass integers through three stages that do next to nothing. */
export function threeStages(records) {
  function* numbers() {
    for (let n = 0; n < records; n++) yield n;
  }

  const threeOf = (stage) => [stage(), stage(), stage()];
  const ours = (stage) => () =>
    perSecond(records, async () => emitted(await run(pull(numbers).pipe(...threeOf(stage)))));

  return {
    parallel: ours(() => parallel(step, { concurrency })),

    'shard, a new key each': ours(() => shard((n) => n, step, { concurrency })),

    'shard, 1,000 keys': ours(() => shard((n) => n % 1000, step, { concurrency })),

    'streaming-iterables': () =>
      perSecond(records, async () => {
        const stage = (input) => transform(concurrency, step, input);
        let seen = 0;
        for await (const n of stage(stage(stage(numbers())))) if (n >= 3) seen++;
        return seen;
      }),

    // Fed all at once, its hidden queue would make it far slower still.
    mergeMap: () =>
      perSecond(records, () => {
        const stages = threeOf(() => mergeMap(step, concurrency));
        const thousand = (index) => range(1000 * index, 1000).pipe(...stages);
        return lastValueFrom(range(records / 1000).pipe(concatMap(thousand), count()));
      }),

    'bare loops': () =>
      perSecond(records, async () => {
        const shared = numbers();
        let seen = 0;
        const loop = async () => {
          for (const n of shared) if ((await step(await step(await step(n)))) >= 3) seen++;
        };
        await Promise.all(Array.from({ length: concurrency }, loop));
        return seen;
      }),
  };
}
