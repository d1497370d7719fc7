// Builds each app's page into dist/page/, with its libraries, so that it needs no other server.
import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { build } from 'esbuild';

const PAGES = {
  monitor: ['main.tsx', 'style.css', 'index.html', 'icon.svg'],
  workflow: ['main.tsx', 'style.css'],
};
/** It is built into dagre's own file. */
const UNSEEN = 'node_modules/@dagrejs/graphlib';

function noticeOf(dir) {
  const file = readdirSync(dir).find((name) => /^licen[cs]e/i.test(name));
  return `${dir.replace(/.*node_modules\//, '')}\n\n${readFileSync(`${dir}/${file}`, 'utf8')}`;
}

for (const [app, files] of Object.entries(PAGES)) {
  const outdir = `dist/page/${app}`;
  const { metafile } = await build({
    entryPoints: files.map((file) => `lib/apps/${app}/page/${file}`),
    outdir,
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    format: 'esm',
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    footer: { css: '/* Holds styles of uPlot, whose licence is at the end of main.js. */' },
    metafile: true,
    logLevel: 'warning',
  });
  const packages = Object.keys(metafile.outputs[`${outdir}/main.js`].inputs).flatMap(
    (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
  );
  const notices = [...new Set([...packages, UNSEEN])].sort().map(noticeOf);
  appendFileSync(`${outdir}/main.js`, `/* Holds the work of others:\n\n${notices.join('\n')}*/\n`);
}
