// Makes a checkout ready: installs what is missing, then builds. It imports no package, since none may be there yet.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, statSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const { env } = process;
const preparing = env.npm_lifecycle_event === 'prepare';
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

// To install from git, npm runs `npm install` in a temporary clone, and passes --global on to it. That links the
// clone into the global folder, and the package would be unpacked through the link and deleted with the clone.
// The same step discards dependencies that were unpacked already, which is why package.json bundles them.
const globalFolder = join(env.npm_config_global_prefix ?? '', 'lib/node_modules/runner');
if (env._PACOTE_NO_PREPARE_ && existsSync(globalFolder) && realpathSync(globalFolder) === process.cwd()) {
  unlinkSync(globalFolder);
  mkdirSync(globalFolder);
}

// During `npm install` itself, the packages are in place before npm has written its own record of them.
const current = preparing || changedAt('node_modules/.package-lock.json') >= changedAt('package-lock.json');
if (!existsSync('node_modules/esbuild') || !current) {
  const here = ['--global=false', '--location=project', '--prefix=.'];
  execFileSync('npm', ['ci', '--ignore-scripts', '--include=dev', '--no-audit', '--no-fund', ...here], {
    stdio: ['ignore', 2, 2],
  });
}
await import('./build.js');
if (preparing) await import('./build-types.js');
