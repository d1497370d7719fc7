// What another app's page may use.
export * from './format.js';
export { layOut, type Edge, type Layout } from './layout.js';
export { MonitorPage, type PageExtension, type ServerState } from './monitor-page.js';
export * from './parts.js';
