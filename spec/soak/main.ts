// npm run soak [-- --records N --seed N --minutes N --quick --verbose]. See docs/soak.md.
import { Command, InvalidArgumentError } from 'commander';
import { soak } from './soak.js';
import { verdict } from './verdict.js';

const whole = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`It takes a whole number from ${least} to ${most}.`);
};

const { records, seed, minutes, quick, verbose } = new Command('npm run soak --')
  .option('--records <count>', 'how many records to send', whole(40_000, 100_000_000), 20_000_000)
  .option('--seed <number>', 'decides the records and the faults', whole(0, 2 ** 31 - 1), 1)
  .option('--minutes <count>', 'fail if it takes longer', whole(1, 1440), 240)
  .option('--quick', 'use short timeouts, and leave out the faults that wait for long ones', false)
  .option('--verbose', "print the workers' logs", false)
  .parse()
  .opts();

const stop = new AbortController();
const stopFor = (why: string) => () => stop.abort(new Error(why));
setTimeout(stopFor(`The soak did not end in ${minutes} min.`), minutes * 60_000);
for (const name of ['SIGINT', 'SIGTERM']) process.once(name, stopFor('The soak was interrupted.'));

const seconds = () => `${Math.round(process.uptime())} s`;
const count = (figure: number) => figure.toLocaleString('en').padStart(10);
console.log(`${count(records).trim()} records, seed ${seed}`);
const outcome = await soak({
  records,
  seed,
  quick,
  patienceMs: quick ? 3000 : 10_000,
  stallMs: quick ? 120_000 : 600_000,
  signal: stop.signal,
  log: (line) => verbose && console.error(`${seconds().padStart(7)} ${line}`),
  onRound({ sent, rows, fault, live, resident }) {
    const progress = `${seconds().padStart(7)} ${count(sent)} sent ${count(rows)} rows checked`;
    const memory = `${Math.round(live)} MB live, ${Math.round(resident)} resident`;
    console.log(`${progress}  ${fault.padEnd(27)}  ${memory}`);
  },
});

const lines = verdict(outcome);
for (const { text, isFailure } of lines) console.log(isFailure ? `FAILED  ${text}` : text);
const hasFailed = lines.some(({ isFailure }) => isFailure);
console.log(`The soak ${hasFailed ? 'failed' : 'passed'} after ${seconds()}.`);
process.exit(Number(hasFailed));
