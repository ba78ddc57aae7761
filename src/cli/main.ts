#!/usr/bin/env node
// Node reads the source map of each file that it loads from here on. That takes time, so it is done only when a stack
// may be printed, and this file imports nothing before it.
if (process.env.RUNNER_DEBUG) process.setSourceMapsEnabled(true);
await import('./program');

export {};
