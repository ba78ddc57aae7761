// What each folder of src/ may import, besides itself and core.
const arrows = {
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
  engine: ['schedule', 'workload', 'protocols', 'metrics'],
  servers: ['http', 'protocols'],
  threads: ['engine', 'workload', 'http', 'datasets'],
  shards: ['store'],
  results: ['store', 'metrics', 'gates', 'report'],
  run: [
    'plan',
    'schedule',
    'workload',
    'protocols',
    'gates',
    'engine',
    'datasets',
    'tokenizer',
    'servers',
    'threads',
    'shards',
    'store',
    'results',
  ],
  ui: ['report'],
  cli: ['plan', 'run', 'results', 'gates', 'report', 'servers', 'shards', 'simulator', 'store', 'ui'],
};
const pure = ['core', 'plan', 'schedule', 'workload', 'protocols', 'metrics', 'gates', 'report', 'engine'];

module.exports = {
  forbidden: [
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    ...Object.entries(arrows).map(([folder, allowed]) => ({
      name: `arrows-from-${folder}`,
      severity: 'error',
      from: { path: `^src/${folder}/` },
      to: { path: '^src/', pathNot: `^src/(${[folder, 'core', ...allowed].join('|')})/` },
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
