// Makes a checkout ready: installs what is missing, then builds. It imports no package, since none may be there yet.
import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const hasTools = changedAt('node_modules/esbuild') > 0;
// During `npm install` itself, the packages are in place before npm has written its own record of them.
const current =
  process.env.npm_lifecycle_event === 'prepare' ||
  changedAt('node_modules/.package-lock.json') >= changedAt('package-lock.json');

if (!hasTools || !current) {
  // A global install from git passes its own settings down, under which nothing would be installed here.
  const flags = [
    '--ignore-scripts',
    '--include=dev',
    '--global=false',
    '--location=project',
    '--prefix=.',
    '--no-audit',
    '--no-fund',
  ];
  execFileSync('npm', ['ci', ...flags], { stdio: ['ignore', 2, 2], shell: process.platform === 'win32' });
}
await import('./build.js');
if (process.env.npm_lifecycle_event === 'prepare') await import('./build-types.js');
