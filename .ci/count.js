// Sums up a folder in which each step of `run` has left its exit status, and perhaps vitest's report.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

const [folder] = process.argv.slice(2);
const read = (path) => (existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : {});
let [passed, failed] = [0, 0];

/** The log is long, and often only its end is kept. */
function failuresIn({ name, message, assertionResults }) {
  const failures = assertionResults
    .filter(({ status }) => status === 'failed')
    .map(({ fullName, failureMessages }) => `${fullName}\n${failureMessages[0]}`);
  if (message) failures.push(message);
  return failures.map((failure) => `  ${name}: ${failure.slice(0, 1000)}`);
}

for (const file of readdirSync(folder).filter((name) => name.endsWith('.status'))) {
  const step = basename(file, '.status');
  const report = read(join(folder, `${step}.json`));
  const { numPassedTests = 0, numFailedTests = 0, testResults = [] } = report;
  passed += numPassedTests;
  if (read(join(folder, file)) === 0) continue;
  console.log(`Failed: ${step}`);
  testResults.flatMap(failuresIn).forEach((line) => console.log(line));
  // A step can fail outside its tests: in a hook, in the compiler or in the lint.
  failed += Math.max(numFailedTests, 1);
}

console.log(`${passed} passed, ${failed} failed`);
process.exitCode = Number(failed > 0);
