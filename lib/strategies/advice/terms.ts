/** What the reader of a piece of advice calls the things that can be changed. */
export interface Terms {
  readonly timeout: string;
  readonly rateLimit: string;
  readonly key: string;
  readonly sourceBatchSize: string;
  readonly sinkBatchSize: string;
  readonly partsPerBatch: string;
  readonly workerCount: string;
  /** Where heavy work can go, and where a source's records can be decoded. */
  readonly workers: string;
  readonly stageWithWorkers: string;
  readonly moveToWorkers: (count: number) => string;
  /** How to give more slots to a stage that has one. */
  readonly addSlots: (stage: string, slots: number) => string;
  /** The same where its records have an order. */
  readonly addKeyedSlots: (kind: string, slots: number) => string;
}

export const LIBRARY_TERMS: Terms = {
  timeout: 'timeoutMs',
  rateLimit: 'limit',
  key: 'key',
  sourceBatchSize: 'batchSize',
  sinkBatchSize: 'the size of its batches',
  partsPerBatch: 'maxPartitionsPerBatch',
  workerCount: 'count',
  workers: 'workers()',
  stageWithWorkers: 'workers()',
  moveToWorkers: (count) => `Move that work into workers() with count: ${count}`,
  addSlots: (_stage, slots) =>
    `Use parallel with concurrency: ${slots} in its place, with ordered: true if order matters`,
  addKeyedSlots: (kind, slots) =>
    `More slots alone would break the order of its records. Restart it with concurrency: ${slots} and ` +
    (kind === 'sink'
      ? "a key, which keeps each key's order"
      : 'ordered: true, or as a shard by key'),
};
