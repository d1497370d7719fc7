// Tokens come from the environment, since a flag would show them to whoever lists the processes.
export const TOKEN = 'SLUICE_WORKFLOW_TOKEN';
export const TOKENS = 'SLUICE_WORKFLOW_TOKENS';
export const READ_ONLY_TOKEN = 'SLUICE_WORKFLOW_READ_ONLY_TOKEN';
