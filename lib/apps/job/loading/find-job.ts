import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { suggest } from '../../../config/documents/suggest.js';
import type { JobFacts } from '../model/context.js';
import { JobFileError } from './job-file-error.js';

export const CONNECTIONS_FILE = 'connections.dy.yaml';
const SUFFIX = '.dy.yaml';

type JobPlace = Pick<JobFacts, 'name' | 'file' | 'dir' | 'dataDir'>;

const nameOf = (path: string): string => path.replace(/(\.dy)?\.ya?ml$/i, '').replaceAll(sep, '.');

/** A name is looked up in the project `dir`. A path begins in the working folder, as in a shell. */
export function findJob(nameOrPath: string, dir: string): JobPlace {
  const hasSlash = /[/\\]/.test(nameOrPath);
  const named = resolve(dir, 'jobs', ...nameOrPath.split('.')) + SUFFIX;
  if (!hasSlash && existsSync(named)) return inProject(named, resolve(dir));
  if (!hasSlash && !/\.ya?ml$/i.test(nameOrPath)) throw noSuchJob(nameOrPath, resolve(dir));

  const file = resolve(nameOrPath);
  const folder = dirname(file);
  const project = projectOf(file, folder);
  if (project !== undefined) return inProject(file, project);
  return { name: nameOf(basename(file)), file, dir: folder, dataDir: folder };
}

const isInJobs = (file: string, dir: string): boolean => file.startsWith(join(dir, 'jobs', sep));

function inProject(file: string, dir: string): JobPlace {
  const path = isInJobs(file, dir) ? relative(join(dir, 'jobs'), file) : basename(file);
  return { name: nameOf(path), file, dir, dataDir: join(dir, 'data') };
}

/** The nearest folder with `jobs` and connections, or else the nearest that has `file` as a job. */
function projectOf(file: string, folder: string): string | undefined {
  const above = [folder];
  for (let dir = folder; dir !== dirname(dir); dir = dirname(dir)) above.push(dirname(dir));
  return (
    above.find((dir) => ['jobs', CONNECTIONS_FILE].every((name) => existsSync(join(dir, name)))) ??
    above.find((dir) => file.endsWith(SUFFIX) && isInJobs(file, dir))
  );
}

function noSuchJob(name: string, dir: string): JobFileError {
  const jobs = join(dir, 'jobs');
  let hint;
  try {
    const files = readdirSync(jobs, { recursive: true, encoding: 'utf8' }).sort();
    const misnamed = files.find((file) => /\.ya?ml$/i.test(file) && nameOf(file) === name);
    hint = misnamed
      ? `Give the path of ${misnamed}, or rename it ${join(...name.split('.'))}${SUFFIX}.`
      : suggest(name, files.filter((file) => file.endsWith(SUFFIX)).map(nameOf));
  } catch {
    hint =
      'No folder jobs can be read here. Give the folder of a project, or a path to a YAML file.';
  }
  return new JobFileError([{ file: dir, problem: `There is no job '${name}'. ${hint}` }]);
}
