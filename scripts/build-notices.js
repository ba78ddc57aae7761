// Bundled code must keep its licence notice.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;

function noticeOf(folder) {
  const read = (file) => readFileSync(join(folder, file), 'utf8').trim();
  const { name, version, license } = JSON.parse(read('package.json'));
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|copying|notice)/i.test(file))
    .map(read);
  if (texts.length === 0 && !license) throw new Error(`${name} is bundled, but states no licence`);
  return [`${name} ${version}${license ? ` (${license})` : ''}`, ...texts].join('\n\n');
}

/** The licence of every package that has code in these esbuild metafiles' outputs. */
export function noticesFor(metafiles) {
  const folders = metafiles
    .flatMap((metafile) => Object.values(metafile.outputs))
    .flatMap((output) => Object.keys(output.inputs))
    .flatMap((path) => path.match(PACKAGE_FOLDER)?.[0] ?? []);
  const notices = [...new Set([...new Set(folders)].map(noticeOf))].sort();
  return `${['The files in this folder hold code from the packages below.', ...notices].join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}
