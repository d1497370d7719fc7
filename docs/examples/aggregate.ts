import { aggregate, iterate, pull } from 'rx-sluice';

const readings = [
  { meter: 'north', at: '2026-03-04T10:00:05Z', watts: 300 },
  { meter: 'north', at: '2026-03-04T10:01:10Z', watts: 200 },
  { meter: 'north', at: '2026-03-04T10:00:55Z', watts: 400 },
];

const minutes = pull(readings).pipe(
  aggregate({
    key: (reading) => reading.meter,
    time: (reading) => reading.at,
    window: { sizeMs: 60_000 },
    initial: () => 0,
    reduce: (sum, reading) => sum + reading.watts,
  }),
);

for await (const { key, start, value } of iterate(minutes)) {
  console.log(key, new Date(start).toISOString(), value);
}

// Prints:
// north 2026-03-04T10:00:00.000Z 700
// north 2026-03-04T10:01:00.000Z 200
