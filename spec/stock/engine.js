// Changes the engine before anything is loaded, plays shapes of orders.js, and prints the outcomes.
import { createRequire } from 'node:module';

const { change, rxjsPath, plays } = JSON.parse(process.argv[2]);

const fix = (name, value) =>
  Object.defineProperty(Error, name, { value, writable: false, configurable: false });

const changes = {
  'stackTraceLimit is fixed at 0': () => fix('stackTraceLimit', 0),
  'prepareStackTrace is fixed to give no text': () => fix('prepareStackTrace', () => ''),
  'stacks come only as text': () => fix('prepareStackTrace', undefined),
  'the program has its own prepareStackTrace and stackTraceLimit'() {
    Error.prepareStackTrace = (error) => `Nothing to see in ${error.name}.`;
    Error.stackTraceLimit = 3;
  },
};
if (change) changes[change]();

const { prepareStackTrace, stackTraceLimit } = Error;
const { play } = await import('./orders.js');
const rx = rxjsPath && createRequire(import.meta.url)(rxjsPath);

const outcomes = [];
for (const { shape, ...settings } of plays) outcomes.push(await play(shape, { ...settings, rx }));

const untouched = {
  prepareStackTrace: Error.prepareStackTrace === prepareStackTrace,
  stackTraceLimit: Error.stackTraceLimit === stackTraceLimit,
};
console.log(JSON.stringify({ outcomes, untouched }));
