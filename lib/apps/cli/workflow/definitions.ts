import { messageOf } from '../../../base/errors.js';
import { JobFileError, type Mistake } from '../../job/index.js';
import {
  DefinitionError,
  MOST_DEFINITION_BYTES,
  planOf,
  type WorkflowDefinition,
} from '../../workflow/index.js';
import { ExitCode } from '../command/exit.js';
import type { Perform } from '../command/subcommand.js';
import { clientFor, type ClientFlags } from './client.js';
import { print, printJson } from './print.js';
import { readFileOrStdin } from './read-text.js';

/** Reads every file, or throws one error with the mistakes of them all. */
export async function readDefinitions(files: readonly string[]): Promise<WorkflowDefinition[]> {
  const found = new Map<string, { file: string; definition: WorkflowDefinition }>();
  const mistakes: Mistake[] = [];
  for (const file of new Set(files)) {
    try {
      const { definition } = planOf(await readFileOrStdin(file, MOST_DEFINITION_BYTES));
      // Each start of the service would make two new versions.
      const twin = found.get(definition.name);
      if (twin) throw new Error(`The workflow '${definition.name}' is in ${twin.file} too.`);
      found.set(definition.name, { file, definition });
    } catch (error) {
      const all =
        error instanceof DefinitionError ? error.mistakes : [{ problem: messageOf(error) }];
      for (const mistake of all) mistakes.push({ file, ...mistake });
    }
  }
  if (mistakes.length > 0) throw new JobFileError(mistakes);
  return [...found.values()].map(({ definition }) => definition);
}

export const validate: Perform<unknown> = async (files, _, log) => {
  for (const { name } of await readDefinitions(files)) log.info(`${name} is valid.`);
  return ExitCode.done;
};

export const register: Perform<ClientFlags> = async (files, flags) => {
  const client = clientFor(flags);
  for (const definition of await readDefinitions(files)) {
    const workflow = await client.register(definition);
    if (flags.json) printJson(workflow);
    else print(`${workflow.name} is at version ${workflow.version}, with the id ${workflow.id}`);
  }
  return ExitCode.done;
};
