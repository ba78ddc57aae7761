// What each folder of src/ may import, besides itself, core and util.
const arrows = {
  util: [],
  core: [],
  schedule: [],
  workload: [],
  protocols: [],
  metrics: [],
  gates: [],
  report: [],
  http: [],
  datasets: [],
  tokenizer: [],
  store: [],
  simulator: [],
  plan: ['protocols', 'gates', 'schedule'],
  sender: ['schedule', 'workload', 'protocols', 'metrics', 'http'],
  servers: ['http', 'protocols'],
  threads: ['sender', 'workload', 'http', 'datasets'],
  results: ['store', 'metrics', 'gates', 'report'],
  prepare: ['plan', 'schedule', 'workload', 'protocols', 'gates', 'datasets', 'tokenizer', 'servers', 'results'],
  trial: ['prepare', 'plan', 'schedule', 'workload', 'sender', 'servers', 'threads', 'store'],
  preflight: ['trial', 'prepare', 'schedule', 'workload', 'protocols', 'sender', 'servers', 'threads'],
  run: ['prepare', 'preflight', 'trial', 'plan', 'schedule', 'gates', 'servers', 'threads', 'store', 'results'],
  shards: ['run', 'prepare', 'trial', 'schedule', 'threads', 'store'],
  ui: ['report'],
  cli: ['plan', 'prepare', 'run', 'shards', 'results', 'gates', 'report', 'servers', 'simulator', 'store', 'ui'],
};
const pure = ['util', 'core', 'plan', 'schedule', 'workload', 'protocols', 'metrics', 'gates', 'report', 'sender'];

module.exports = {
  forbidden: [
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    ...Object.entries(arrows).map(([folder, allowed]) => ({
      name: `arrows-from-${folder}`,
      severity: 'error',
      from: { path: `^src/${folder}/` },
      to: {
        path: '^src/',
        pathNot: `^src/(${[folder, 'util', ...(folder === 'util' ? [] : ['core']), ...allowed].join('|')})/`,
      },
    })),
    {
      name: 'no-effects-in-pure-folders',
      severity: 'error',
      from: { path: `^src/(${pure.join('|')})/` },
      to: { path: '^(node:)?(fs|net|https?|os|child_process|worker_threads)(/|$)|node_modules/(undici|piscina)/' },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
  },
};
