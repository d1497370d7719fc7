// It lies lower, since workers have to give it back its class.
export { ExactNumber } from '../../base/exact-number.js';
