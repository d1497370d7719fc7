// One spec, so that its subjects share one broker.
import './messages.js';
import './starts.js';
import './partitions.js';
import './groups.js';
import './commits.js';
import './outages.js';
