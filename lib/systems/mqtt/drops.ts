/** Brokers that scatter their ids never count this far without a break. */
const TRUSTED_RUN = 500;

/**
 * MQTT has no word for a dropped message. But Mosquitto gives each message of a session the next
 * packet id before it finds the queue full, so its drops leave a gap in the ids of one connection.
 */
export class Drops {
  #last = 0;
  #run = 0;
  #wasRepeat = false;
  /** A broker that takes the lowest free id steps over those that are still in use. */
  #reusesIds = false;

  /** How many messages are missing just before the one with this id. */
  before(packetId: number, isRepeat: boolean): number {
    const skipped = packetId - (this.#last % 65_535) - 1;
    this.#reusesIds ||= skipped < 0 && -skipped <= this.#run + 1;
    // Some brokers count anew on each connection, after the messages that they repeat.
    const isTrusted = this.#run >= TRUSTED_RUN && !this.#reusesIds && isRepeat === this.#wasRepeat;
    [this.#last, this.#wasRepeat] = [packetId, isRepeat];
    this.#run = skipped === 0 ? this.#run + 1 : 0;
    return isTrusted ? Math.max(skipped, 0) : 0;
  }
}
