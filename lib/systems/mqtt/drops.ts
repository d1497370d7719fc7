/** Brokers that reuse or scatter their ids never count this far without a break. */
const TRUSTED_RUN = 500;

/**
 * MQTT has no word for a dropped message. But Mosquitto gives each message of a session the next
 * packet id before it finds the queue full, so its drops leave a gap in the ids of one connection.
 */
export class Drops {
  #last = 0;
  #run = 0;

  /** How many messages seem to be missing just before the one with this id. */
  before(packetId: number): number {
    const skipped = packetId - (this.#last % 65_535) - 1;
    const isTrusted = this.#run >= TRUSTED_RUN;
    this.#last = packetId;
    this.#run = skipped === 0 ? this.#run + 1 : 0;
    return isTrusted ? Math.max(skipped, 0) : 0;
  }
}
