// These files only declare. What they need of workflows is in ../../workflow/, and is loaded when
// a command is performed, so that `sluice run` starts no slower for it.
import type { Subcommand } from '../../command.js';
import { actor } from './actor.js';
import { register, validate } from './definitions.js';
import { cancel, retry, start, status } from './instances.js';
import { serve, worker } from './serve.js';

export const WORKFLOW_COMMANDS: readonly Subcommand[] = [
  ...[serve, worker],
  ...[validate, register],
  ...[start, status, cancel, retry],
  actor,
];
