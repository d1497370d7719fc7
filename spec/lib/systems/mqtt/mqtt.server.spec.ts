// One spec, so that its subjects share one broker.
import './reading.js';
import './relays.js';
import './writing.js';
import './jobs.js';
