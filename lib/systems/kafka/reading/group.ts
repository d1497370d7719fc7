import { steadyTime } from '../../../base/clock.js';
import { withDeadline } from '../../../base/deadline.js';
import { SluiceError } from '../../../base/errors.js';
import { outageRetry, retrying } from '../../../base/retry.js';
import type { SourceContext } from '../../../io/connector/source.js';
import type { Cluster, Topic } from '../cluster.js';
import { answerIn, failure, isTransient } from '../errors.js';
import { idOf, type Place } from '../message.js';
import type { ReadSettings } from '../options.js';
import { placesOf } from './assignment.js';
import { Bell } from './bell.js';
import { Coordinator } from './coordinator.js';

/** A partition for as long as this member has had it without a break. */
export class Claim implements Place {
  isRevoked = false;
  /** How far it is finished, and what the group has of that. */
  offset = -1;
  committed = -1;

  constructor(
    readonly topic: string,
    readonly partition: number,
  ) {}
}

/** The same object for as long as nothing in it changes. */
export interface Assignment {
  readonly claims: readonly Claim[];
  /** Those of all members, by `idOf`. */
  readonly all: readonly string[];
}

/** The reader that has the partitions now. */
export interface Holder {
  /** It has records under way. */
  readonly isBusy: () => boolean;
  readonly wake: () => void;
}

const BEAT_MS = 1000;
/** So that one commit covers many acknowledgements. */
const COMMIT_GAP_MS = 10;
const LEAVING_MS = 2000;

/** Keeps one subscription in its group, whatever its pipeline does. It outlasts a rollback. */
export class Group {
  readonly coordinator: Coordinator;
  assignment: Assignment = { claims: [], all: [] };
  /** The one that the run has been told of. */
  adopted = this.assignment;
  holder: Holder | undefined;
  failure: Error | undefined;
  readonly #work = new Bell();
  readonly #done = new Bell();
  readonly #leaving = new AbortController();
  /** While a rebalance is due: when to stop waiting for the records under way. */
  #joinBy: number | undefined = 0;
  #beatAt = -Infinity;
  #commitAt = -Infinity;
  /** As they were when it first joined. */
  #topics: ReadonlyMap<string, Topic> | undefined;
  #left: Promise<void> | undefined;

  constructor(
    readonly cluster: Cluster,
    private readonly settings: ReadSettings,
    private readonly context: SourceContext,
  ) {
    this.coordinator = new Coordinator(cluster, settings);
    void this.#run();
  }

  /** No rebalance is due, and the broker cannot have given up on this member. */
  get isSteady(): boolean {
    return this.#joinBy === undefined && steadyTime() - this.#beatAt < this.settings.sessionMs;
  }

  /** All before `offset` is finished. */
  note(claim: Claim, offset: number): void {
    const isNews = !isUncommitted(claim);
    claim.offset = offset;
    if (isNews) this.#work.ring();
  }

  /** Resolves once the group has what is noted now, or the partition is another member's. */
  async whenCommitted(claim: Claim): Promise<void> {
    const { offset } = claim;
    while (isUncommitted(claim) && claim.committed < offset) {
      if (this.failure) throw this.failure;
      await this.#done.wait();
    }
  }

  /** The holder has nothing under way any more. */
  noteIdle(): void {
    if (this.#joinBy !== undefined) this.#work.ring();
  }

  /** If the broker is away, the partitions are free when the session has run out. */
  leave(): Promise<void> {
    const leave = async (): Promise<void> => {
      while (this.assignment.claims.some(isUncommitted) && this.isSteady && !this.failure)
        await this.#done.wait();
      this.#stop();
      await this.coordinator.leave();
    };
    return (this.#left ??= withDeadline(leave, { timeoutMs: LEAVING_MS })
      .catch(() => undefined)
      .finally(() => {
        this.#stop();
        this.cluster.close();
      }));
  }

  #stop(): void {
    this.#leaving.abort();
    this.#revoke(this.assignment.claims);
    this.#work.ring();
  }

  async #run(): Promise<void> {
    const { signal } = this.#leaving;
    const { name, hasStopped } = this.context;
    // A heartbeat that works must not end the outage of a partition with no leader.
    const outage = this.context.outage.beside();
    const retry = outageRetry(this.settings.retry, isTransient);
    try {
      while (!signal.aborted) {
        // A source that stops in the middle of a rollback is not closed again.
        if (!this.holder && hasStopped()) void this.leave();
        const step = this.#nextStep();
        if (typeof step === 'number') await this.#work.wait(step);
        else await retrying(() => this.#take(step), retry, signal, outage);
      }
    } catch (error) {
      if (!signal.aborted) this.failure = failure(name, error);
    }
    outage.forget();
    this.#done.ring();
    this.holder?.wake();
  }

  /** What to do, or how long to wait. */
  #nextStep(): (() => Promise<void>) | number {
    const now = steadyTime();
    const untilBeat = this.#beatAt + Math.min(BEAT_MS, this.settings.sessionMs / 4) - now;
    const hasOffsets = this.assignment.claims.some(isUncommitted);
    const untilCommit = hasOffsets ? this.#commitAt + COMMIT_GAP_MS - now : Infinity;
    const joinBy = this.#joinBy !== undefined && !this.holder?.isBusy() ? 0 : this.#joinBy;
    const untilJoin = (joinBy ?? Infinity) - now;
    if (this.#joinBy === 0) return this.#join;
    if (untilJoin <= 0) return this.#handOver;
    if (untilBeat <= 0) return this.#beat;
    return untilCommit <= 0 ? this.#commit : Math.min(untilBeat, untilCommit, untilJoin);
  }

  async #take(step: () => Promise<void>): Promise<void> {
    try {
      await step();
    } catch (error) {
      const answer = answerIn(error);
      if (answer === 'REBALANCE_IN_PROGRESS' && step === this.#beat) {
        this.#joinBy ??= steadyTime() + this.settings.revokeMs;
      } else if (answer === 'REBALANCE_IN_PROGRESS') {
        this.#joinBy = 0;
      } else if (answer === 'UNKNOWN_MEMBER_ID' || answer === 'ILLEGAL_GENERATION') {
        if (answer === 'UNKNOWN_MEMBER_ID') this.coordinator.memberId = '';
        this.#revoke(this.assignment.claims);
        this.#joinBy = 0;
      } else {
        throw error;
      }
    }
    this.#done.ring();
    this.holder?.wake();
  }

  readonly #beat = async (): Promise<void> => {
    const sentAt = steadyTime();
    try {
      await this.coordinator.beat();
    } catch (error) {
      if (answerIn(error) === 'REBALANCE_IN_PROGRESS') this.#beatAt = sentAt;
      throw error;
    }
    this.#beatAt = sentAt;
    // Not awaited, since a slow answer must not cost the session.
    this.cluster.describe(this.settings.topics).then(this.#review, () => undefined);
  };

  readonly #review = (topics: ReadonlyMap<string, Topic>): void => {
    const [remade] =
      [...topics].find(([name, { id }]) => (this.#topics?.get(name)?.id ?? id) !== id) ?? [];
    if (remade !== undefined)
      this.failure ??= new SluiceError(
        `${this.context.name}: the topic ${remade} was made anew while it was read.`,
      );
    if (placesOf(topics).length > this.assignment.all.length)
      this.#joinBy ??= steadyTime() + this.settings.revokeMs;
  };

  readonly #commit = async (): Promise<void> => {
    const claims = this.assignment.claims.filter(isUncommitted);
    const offsets = claims.map((claim) => ({ ...placeOf(claim), claim, offset: claim.offset }));
    if (offsets.length > 0) await this.coordinator.commit(offsets);
    for (const { claim, offset } of offsets) claim.committed = offset;
    this.#commitAt = steadyTime();
  };

  readonly #handOver = async (): Promise<void> => {
    await this.#commit();
    this.#joinBy = 0;
  };

  readonly #join = async (): Promise<void> => {
    const [{ coordinator }, before] = [this, this.assignment];
    const { generation } = coordinator;
    const topics = await this.cluster.describeAll(this.settings.topics, 0);
    this.#topics ??= topics;
    const places = await coordinator.join(topics);
    // In a generation that it has missed, another member may have had its partitions.
    const kept = coordinator.generation > generation + 1 ? [] : before.claims;
    const known = new Map(
      kept.flatMap((one) => (one.isRevoked ? [] : [[idOf(one), one] as const])),
    );
    const claims = places.map((one) => known.get(idOf(one)) ?? new Claim(one.topic, one.partition));
    const lost = before.claims.filter((claim) => !claims.includes(claim));
    const all = [...new Set([...placesOf(topics), ...places].map(idOf))];
    this.#revoke(lost);
    if (lost.length > 0 || claims.length > before.claims.length || all.length !== before.all.length)
      this.assignment = { claims, all };
    this.#joinBy = undefined;
    this.#beatAt = steadyTime();
  };

  #revoke(claims: readonly Claim[]): void {
    for (const claim of claims) claim.isRevoked = true;
    this.#done.ring();
  }
}

const placeOf = ({ topic, partition }: Place): Place => ({ topic, partition });

const isUncommitted = ({ isRevoked, offset, committed }: Claim): boolean =>
  !isRevoked && offset !== committed;
