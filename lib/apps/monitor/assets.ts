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

export const assetRoutes = async (page = 'monitor'): Promise<Routes> => ({
  '/': await asset('monitor/index.html', 'text/html'),
  '/icon.svg': await asset('monitor/icon.svg', 'image/svg+xml'),
  '/main.js': await asset(`${page}/main.js`, 'text/javascript'),
  '/style.css': await asset(`${page}/style.css`, 'text/css'),
});
