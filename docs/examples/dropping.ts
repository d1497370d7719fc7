import { dropping, pull, run } from 'rx-sluice';
import { concatMap, filter, scan } from 'rxjs';

const { stages } = await run(
  pull([40, 50, 30], { ack: (amount) => console.log(`ack ${amount}`) }).pipe(
    scan((total, amount) => total + amount, 0),
    dropping(
      filter((total) => total > 100),
      { name: 'within budget' },
    ),
    concatMap(async (total) => console.log(`alert ${total}`)),
  ),
);
console.log(`dropped ${stages.find((stage) => stage.name === 'within budget')?.dropped}`);

// Prints:
// ack 40
// ack 50
// alert 120
// ack 30
// dropped 2
