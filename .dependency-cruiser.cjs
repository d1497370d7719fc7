/** Each row imports only from itself and from the rows above it. */
const ROWS = [
  'lib/base',
  'lib/kernel',
  'lib/strategies',
  'operators',
  'lib/io',
  'lib/systems',
  'sources|sinks',
  'lib/config',
  'lib/apps',
  'lib/entries',
];

const forbid = (name, from, to) => ({ name, severity: 'error', from, to });
const within = (rows) => `^(${rows.join('|')})/`;

module.exports = {
  forbidden: [
    forbid('no-cycles', {}, { circular: true }),
    forbid('no-unresolved', { pathNot: '^docs/' }, { couldNotResolve: true }),
    forbid('only-the-known-folders', { path: '^lib/', pathNot: within(ROWS) }, { path: '.' }),
    ...ROWS.slice(0, -1).map((row, at) =>
      forbid('imports-point-up', { path: within([row]) }, { path: within(ROWS.slice(at + 1)) }),
    ),
    forbid(
      'kernel-needs-only-rxjs',
      { path: '^lib/kernel/' },
      { pathNot: '^(lib|node_modules/rxjs)/' },
    ),
    // Code for the browser has an index of its own, since it cannot load what needs Node.
    forbid(
      'apps-meet-at-their-index',
      { path: '^lib/apps/([^/]+)/' },
      { path: '^lib/apps/', pathNot: ['^lib/apps/$1/', '^lib/apps/[^/]+/(page/)?index\\.ts$'] },
    ),
    forbid('source-needs-no-tests', { pathNot: '^spec/' }, { path: '^spec/' }),
    forbid(
      'examples-use-the-package',
      { path: '^docs/' },
      { path: '^(lib|operators|sources|sinks)/' },
    ),
  ],
  options: {
    tsPreCompilationDeps: true,
    doNotFollow: { path: '^(node_modules|dist)/' },
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['import', 'node', 'default', 'types'],
    },
  },
};
