import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import type { Route, Routes } from '../../io/http/routes.js';

/** `#page/` is in package.json, so the library and the bundled command both find the built page. */
async function asset(file: string, type: string): Promise<Route> {
  const body = await readFile(createRequire(import.meta.url).resolve(`#page/${file}`));
  return {
    method: 'GET',
    isPublic: true,
    answer(_, response) {
      response.writeHead(200, { 'content-type': `${type}; charset=utf-8` }).end(body);
    },
  };
}

export const assetRoutes = async (): Promise<Routes> => ({
  '/': await asset('index.html', 'text/html'),
  '/main.js': await asset('main.js', 'text/javascript'),
  '/style.css': await asset('style.css', 'text/css'),
  '/icon.svg': await asset('icon.svg', 'image/svg+xml'),
});
