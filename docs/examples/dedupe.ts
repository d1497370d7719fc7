import { dedupe, iterate, pull } from 'rx-sluice';

const events = pull([{ id: 'a' }, { id: 'b' }, { id: 'a' }]).pipe(
  dedupe({ id: (event) => event.id, ttlMs: 86_400_000 }),
);

for await (const { id } of iterate(events)) console.log(id);

// Prints:
// a
// b
