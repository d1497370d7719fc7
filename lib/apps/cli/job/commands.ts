import { Option } from 'commander';
import { MOST_CONCURRENCY } from '../../../base/options.js';
import { portNumber, wholeNumber, type AddCommand } from '../command/subcommand.js';
import { init } from './init.js';
import { validate } from './load-jobs.js';
import { MONITOR_TOKEN } from './monitoring.js';
import { preview } from './preview.js';
import { replay } from './replay.js';
import { run } from './run.js';
import { addPool, slots } from './scheduling.js';
import { tune } from './tune.js';

const DAY_MS = 86_400_000;
const JOB = ['<job>', 'a name, or the path of a YAML file'] as const;
const DIR = ['--dir <folder>', 'the project in which names are looked up', '.'] as const;

export function addJobCommands(add: AddCommand): void {
  add('init', 'make a project with a sample job', init).argument('<name>', 'the folder to make');

  add('run', 'run jobs, side by side if there are several', run)
    .argument('<job...>', 'names, or paths of YAML files')
    .option(...DIR)
    .option('--drain-timeout-ms <ms>', 'abort a drain that takes longer', wholeNumber(DAY_MS))
    .option('--start-over', "clear the jobs' stores first, so that they do not resume")
    .optionsGroup('Scheduler:')
    .option('--partitions <n>', 'the slots that the jobs share', slots)
    .option('--max-concurrent <n>', 'the most jobs that run a batch at once', slots)
    .option('--max-concurrent-batch-partitions <n>', 'the most slots in use at once', slots)
    .option('--pool <name=n>', 'a pool in which n jobs run a batch at once; repeatable', addPool)
    .optionsGroup('Monitoring:')
    .option('--monitor', 'serve a web page that shows and tunes the jobs')
    .addOption(
      new Option('--monitor-port <port>', "the page's port; any free one by default")
        .argParser(portNumber)
        .implies({ monitor: true }),
    )
    .option('--exporter-port <port>', 'serve /metrics, /healthz and /readyz', portNumber)
    .option('--monitor-host <host>', `the address of both; any but loopback needs ${MONITOR_TOKEN}`)
    .option('--hooks <file>', 'a module that exports tracer, onEvent or shutdown');

  add('replay', "send a job's dead letters again, each into the step that rejected it", replay)
    .argument(...JOB)
    .argument('[file...]', "files of dead letters; by default, all the job's own")
    .option(...DIR);

  add('validate', 'list every mistake in jobs, without running them', validate)
    .argument('[job...]', "names or paths; by default, all the project's jobs")
    .option(...DIR);

  add(
    'preview',
    'show the first records after each step, writing and acknowledging nothing',
    preview,
  )
    .argument(...JOB)
    .option(...DIR)
    .option('--count <n>', 'the most records to show for each step', wholeNumber(1000), 5);

  add('tune', "find a step's best concurrency, acknowledging nothing", tune)
    .argument(...JOB)
    .requiredOption('--step <id>', "the step's id, or else what it uses")
    .option(...DIR)
    .option('--write', 'run a step that writes: it writes the same records many times')
    .option('--max <n>', 'the highest concurrency to try', wholeNumber(MOST_CONCURRENCY), 256)
    .option('--trial-ms <ms>', 'how long to try each concurrency', wholeNumber(3_600_000), 500);
}
