import { wallTime } from '../../base/clock.js';
import type { Anchor, Member } from '../../kernel/runs/run.js';
import type { Partition, SourceAccount } from '../commits/account.js';

/** Stragglers that were told of this long ago are worth another cut, which asks again. */
const ASK_AGAIN_MS = 500;

/** A stage whose results have a time of their own. */
export interface TimedFeeder {
  readonly member: Member;
  /** No result that it has yet to emit is from before this. */
  readonly earliest: number;
  /** It has emitted all that it ever will, in this run or a later one. */
  readonly isOver: boolean;
  readonly isOngoing: boolean;
}

/** The partition of a stage's results. */
export interface StagePartition extends Partition {
  readonly stage?: TimedFeeder;
}

interface Track {
  partition: StagePartition | undefined;
  high: number;
  isSeen: boolean;
  seenAt: number;
}

/** A partition that another process reads, as of that one's last commit. */
export interface Peer {
  /** Its highest time in each input of the stage. */
  readonly highs: readonly number[];
  readonly isIdle: boolean;
}

/** How far an input has come. One that is idle holds nobody back. */
export interface Reading {
  readonly time: number;
  readonly isIdle: boolean;
}

/** The members of the stages that have clocks. What is upstream of one is not seen past it. */
export const timedMembers = new WeakSet<Member>();

/** Follows the highest time of each partition that feeds one input of a stage. */
export class InputClock {
  /** The input has completed. */
  hasEnded = false;
  /** Set if the stage's keys are in a store, so that other processes' partitions hold it back too. */
  peers: ReadonlyMap<string, Peer> | undefined;
  /** The partitions that were idle at the last reading. */
  readonly idle = new Set<string>();
  readonly #index: number;
  readonly #inlet: Anchor;
  readonly #idleMs: number;
  readonly #openedAt = wallTime();
  readonly #accounts = new Set<SourceAccount>();
  readonly #tracks = new Map<string, Track>();
  #last: { readonly partitions: readonly object[]; readonly track: Track } | undefined;
  /** For records whose partition is one of several, the least time since the last reading. */
  readonly #mixed = new Map<Track, number>();
  #isOngoing = false;

  /** `index` is its place among the inputs of its stage. */
  constructor(inlet: Anchor, idleMs: number, index: number) {
    this.#index = index;
    this.#inlet = inlet;
    this.#idleMs = idleMs;
  }

  /** When it ends, more is left for a later run. */
  get isOngoing(): boolean {
    return (
      this.#isOngoing ||
      [...this.#tracks.values()].some(({ partition }) => partition?.stage?.isOngoing)
    );
  }

  /** Their results come in the order of their watermarks, and need no grace. */
  get isFedByStages(): boolean {
    const feeders = [...this.#tracks.values()].flatMap(({ partition }) => partition ?? []);
    return feeders.length > 0 && feeders.every(({ stage }) => stage);
  }

  /** All that feeds it is shared between processes by its partitions. */
  get isShared(): boolean {
    const hasStages = [...this.#tracks.values()].some(({ partition }) => partition?.stage);
    const accounts = [...this.#accounts];
    return !hasStages && accounts.length > 0 && accounts.every((one) => one.allPartitions);
  }

  get accounts(): ReadonlySet<SourceAccount> {
    return this.#accounts;
  }

  /** The highest time of each partition, as a commit stores it. */
  get highs(): [string, number][] {
    return [...this.#tracks].flatMap(([id, { high }]) => (high > -Infinity ? [[id, high]] : []));
  }

  restore(highs: readonly (readonly [string, number])[]): void {
    this.#mixed.clear();
    for (const track of this.#tracks.values()) track.high = -Infinity;
    for (const [id, high] of highs) this.#trackOf(id).high = high;
  }

  /** Takes note of a source if it can be seen to feed this input. Behind `share`, its first record shows that. */
  meet(account: SourceAccount): void {
    if (this.#isFedBy(account.source.member)) this.#add(account);
  }

  meetStage(partition: StagePartition & { readonly stage: TimedFeeder }): void {
    if (this.#isFedBy(partition.stage.member)) this.#trackOf(partition.id).partition = partition;
  }

  note(partitions: readonly object[], time: number): void {
    if (partitions.length > 1) {
      for (const track of partitions.map((one) => this.#seen(one as Partition))) {
        track.isSeen = true;
        this.#mixed.set(track, Math.min(time, this.#mixed.get(track) ?? Infinity));
      }
      return;
    }
    if (this.#last?.partitions !== partitions) {
      const [partition = { id: 'unknown' }] = partitions as Partition[];
      this.#last = { partitions, track: this.#seen(partition) };
    }
    const { track } = this.#last;
    track.isSeen = true;
    if (time > track.high) track.high = time;
  }

  /** At a cut. Between cuts it says only what the next may give. */
  read(isAtCut: boolean): Reading {
    const now = wallTime();
    const [current, elsewhere] = [new Set<string>(), new Set<string>()];
    let isUnassigned = false;
    for (const account of this.#accounts) {
      const all = account.allPartitions;
      isUnassigned ||= all?.length === 0;
      if (this.peers) for (const { id } of all ?? []) elsewhere.add(id);
      for (const partition of account.partitions) {
        current.add(partition.id);
        elsewhere.delete(partition.id);
        this.#trackOf(partition.id).partition = partition;
      }
      if (isComplete(account)) this.#accounts.delete(account);
    }
    const isHeld = isUnassigned || [...this.#accounts].some((one) => this.#isHeldBy(one, isAtCut));
    let [least, most, isKnown] = [Infinity, -Infinity, false];
    this.idle.clear();
    for (const id of elsewhere) {
      const peer = this.peers?.get(id);
      const time = peer?.highs[this.#index] ?? -Infinity;
      isKnown = true;
      most = Math.max(most, time);
      if (!peer?.isIdle) least = Math.min(least, time);
    }
    for (const [id, track] of this.#tracks) {
      const { partition } = track;
      if (track.isSeen) [track.isSeen, track.seenAt] = [false, now];
      const high = Math.max(track.high, this.#mixed.get(track) ?? -Infinity);
      if (isAtCut) track.high = high;
      if (!partition) continue;
      const time = partition.stage?.earliest ?? high;
      const isRead = !partition.account || current.has(id);
      isKnown = true;
      most = Math.max(most, time);
      if (isRead && this.#isIdle(track, now)) this.idle.add(id);
      else if (isRead) least = Math.min(least, time);
    }
    if (isAtCut) this.#mixed.clear();
    if (isHeld) return { time: -Infinity, isIdle: false };
    const isSilent = isKnown || this.hasEnded || now - this.#openedAt >= this.#idleMs;
    return least === Infinity ? { time: most, isIdle: isSilent } : { time: least, isIdle: false };
  }

  #isHeldBy({ state, hasStragglers, stragglersAt }: SourceAccount, isAtCut: boolean): boolean {
    const age = wallTime() - stragglersAt;
    if (state !== 'open') return hasStragglers && age < this.#idleMs;
    return hasStragglers && (isAtCut || age < ASK_AGAIN_MS);
  }

  #isIdle({ partition, seenAt }: Track, now: number): boolean {
    const { stage, account } = partition ?? {};
    if (stage) return stage.isOver;
    if (account && isComplete(account)) return true;
    // What a drain leaves unread comes in the next run.
    if (this.#inlet.member.isDraining) return false;
    if (this.hasEnded && !this.isOngoing) return true;
    if (now - seenAt < this.#idleMs) return false;
    return !account || account.state !== 'open' || account.isCaughtUp(partition as Partition);
  }

  #seen(partition: StagePartition): Track {
    const track = this.#trackOf(partition.id);
    if (track.partition === partition) return track;
    track.partition = partition;
    if (partition.account) this.#add(partition.account);
    return track;
  }

  #add(account: SourceAccount): void {
    for (const other of this.#accounts) {
      if (other.scope === account.scope && other.state !== 'open') this.#accounts.delete(other);
    }
    this.#accounts.add(account);
    this.#isOngoing ||= isOngoing(account);
  }

  #trackOf(id: string): Track {
    let track = this.#tracks.get(id);
    track ??= { partition: undefined, high: -Infinity, isSeen: false, seenAt: wallTime() };
    this.#tracks.set(id, track);
    return track;
  }

  #isFedBy(member: Member): boolean {
    for (let { anchor } = member; anchor; anchor = anchor.member.anchor) {
      if (anchor === this.#inlet) return true;
      if (timedMembers.has(anchor.member)) return false;
    }
    return false;
  }
}

const isComplete = (account: SourceAccount): boolean =>
  account.state === 'ended' && account.source.isAtEnd && !isOngoing(account);

export const isOngoing = ({ source: { hooks } }: SourceAccount): boolean =>
  hooks.isOngoing === true || hooks.isEndless === true;
