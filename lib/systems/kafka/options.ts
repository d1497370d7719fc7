/** A connection of a job's project, by its keys there. */
export const connectionOptions = {};
