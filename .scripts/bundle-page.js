// Builds the monitor's page into dist/page/, with its libraries, so that it needs no other server.
import { readFileSync } from 'node:fs';
import { build } from 'esbuild';

const LIBRARIES = ['uplot', '@dagrejs/dagre', '@dagrejs/graphlib'];
const noticeOf = (name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, 'utf8')}`;

await build({
  entryPoints: ['index.html', 'main.ts', 'style.css', 'icon.svg'].map(
    (file) => `lib/apps/monitor/page/${file}`,
  ),
  outdir: 'dist/page',
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  format: 'esm',
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  footer: {
    js: `/* Holds the work of others:\n\n${LIBRARIES.map(noticeOf).join('\n')}*/`,
    css: '/* Holds styles of uPlot, whose licence is at the end of main.js. */',
  },
  logLevel: 'warning',
});
