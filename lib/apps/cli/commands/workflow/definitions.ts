import type { Subcommand } from '../../command.js';
import { lazily, withClientFlags } from './flags.js';

const code = () => import('../../workflow/definitions.js');
const FILES = ['<file...>', 'workflows, as JSON or YAML'] as const;

export const validate: Subcommand = {
  declare: (parent) =>
    parent
      .command('validate')
      .description('list every mistake in workflows, without a service')
      .argument(...FILES),
  perform: lazily(async () => (await code()).validate),
};

export const register: Subcommand = {
  declare: (parent) =>
    withClientFlags(
      parent
        .command('register')
        .description('give workflows to a service; a changed one becomes a new version')
        .argument(...FILES),
    ),
  perform: lazily(async () => (await code()).register),
};
