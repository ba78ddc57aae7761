// Writes dist/types: the declarations of src/api.ts, and of only those files that they reach.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';

const { options } = ts.parseJsonConfigFileContent(
  ts.readConfigFile('tsconfig.json', ts.sys.readFile).config,
  ts.sys,
  '.',
);
const program = ts.createProgram(['src/api.ts'], {
  ...options,
  declaration: true,
  emitDeclarationOnly: true,
  noCheck: true,
});
const written = new Set();

function write(module) {
  if (written.has(module)) return;
  written.add(module);
  program.emit(program.getSourceFile(`src/${module}.ts`), (_name, declarations) => {
    // Under Node's own resolution, an import names the file with its extension.
    const text = declarations.replace(/(from |import\()['"](\.[^'"]+)['"]/g, (_all, keyword, path) => {
      write(join(dirname(module), path));
      return `${keyword}'${path}.js'`;
    });
    mkdirSync(dirname(`dist/types/${module}`), { recursive: true });
    writeFileSync(`dist/types/${module}.d.ts`, text);
  });
}

write('api');
