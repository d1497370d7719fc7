// One spec, so that its subjects share one server.
import './reading.js';
import './commits.js';
import './writing.js';
import './relays.js';
import './jobs.js';
