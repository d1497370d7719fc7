// The licences that must go with a bundle.
import { readdirSync } from 'node:fs';
import { manifestOf, read } from './built-files.js';

function noticeOf(folder) {
  const { name, version } = manifestOf(folder);
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (files.length === 0) throw new Error(`${name} has no licence file, so it cannot be bundled.`);
  const source = `Its source: https://www.npmjs.com/package/${name}/v/${version}`;
  const texts = files.map((file) => read(`${folder}/${file}`).trim());
  return [`${name} ${version}`, source, ...texts].join('\n\n');
}

/** The licence of each package that went into these builds of esbuild's. */
export function licencesOf(...builds) {
  const folders = builds
    .flatMap(({ metafile }) => Object.keys(metafile.inputs))
    .flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  const notices = [...new Set(folders)].sort().map(noticeOf);
  return `${notices.join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}
