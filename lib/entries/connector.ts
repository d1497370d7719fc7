// What the built-in connectors are made of, for writing one of your own.
export { connectorSource, type Feed, type SourceContext } from '../io/connector/source.js';
export { connectorSink, recordsOf, sinkRules } from '../io/connector/sink.js';
export type { Destination, SinkContext } from '../io/connector/sink.js';
export type { Delivery, DeliveryHooks } from '../io/connector/batch-source.js';
export type { AckPart } from '../io/connector/partial-acks.js';
export type { ByIds, ByPosition } from '../kernel/runs/commits.js';
export type { SinkCommits, SinkMarks } from '../io/connector/sink-commits.js';
export type { CommitPart, Staged } from '../strategies/commits/participant.js';
export type { Outage } from '../base/outage.js';
export { Checkpoint } from '../io/connector/checkpoint.js';
export { decoder, type Decoding } from '../io/connector/decode.js';
export { LeaseKeeper, type LeaseKeeperOptions } from '../io/leases.js';

export { withDeadline, type Deadline } from '../base/deadline.js';
export { outageRetry, retrying } from '../base/retry.js';

export { option, optionName, settingsOf } from '../base/description.js';
export type { OptionsOf, Particulars, SettingsOf, TypeOf } from '../base/description.js';
export { outageOption, streamSourceOptions } from '../io/connector/options.js';

export { callable, checkArgument, distinct, either, flag, having } from '../base/options.js';
export { matching, milliseconds, oneOf, required, text, whole } from '../base/options.js';
export type { Rule, Rules, Shape } from '../base/options.js';
export { onErrorRule } from '../kernel/flow/on-error.js';
export type { DeclaredTypes, ValueType } from '../io/values/value-type.js';
