// Makes schemas/*.json, and the tables of docs/plan.md, from the types in src/. A test fails when they are out of date.
import { readFileSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { createGenerator } from 'ts-json-schema-generator';

const RESULTS = {
  manifest: 'Manifest',
  trial: 'TrialEvent',
  summary: 'Summary',
  request: 'RequestRecord',
  session: 'SessionRecord',
  scrape: 'ScrapeRecord',
};
/** Room for anchors, and the merge key for a validator whose YAML reader leaves it in. */
const EXTENSIONS = { '^(x-|<<$)': true };

async function tables() {
  const contents = `export { PROTOCOL_NAMES } from './src/protocols/table'; export { DURATION } from './src/util/units';
    export { ENGINE_NAMES } from './src/engines/table';
    import { FORMATS } from './src/datasets/formats'; export const FORMAT_NAMES = [...FORMATS.keys()];`;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: '.' },
    bundle: true,
    write: false,
    format: 'esm',
    platform: 'node',
  });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}

const generator = createGenerator({
  path: 'src/{core/{manifest,summary,record},plan/document}.ts',
  tsconfig: 'tsconfig.json',
  skipTypeCheck: true,
  encodeRefs: false,
  sortProps: false,
  jsDoc: 'extended',
});

/** For errors that name one cause, a union becomes one branch for each JSON type. Any value may be a reference. */
function planSchema({ PROTOCOL_NAMES, ENGINE_NAMES, FORMAT_NAMES, DURATION }) {
  const { definitions } = generator.createSchema('PlanDocument');
  const nameOf = ($ref) => $ref.slice('#/definitions/'.length);
  const isShared = (name) => /Document$|^SimulatorSettings$/.test(name);
  const branches = (node) => {
    if (node.$ref && !isShared(nameOf(node.$ref))) return branches(definitions[nameOf(node.$ref)]);
    return node.anyOf ? node.anyOf.flatMap(branches) : [node];
  };
  const strict = ({ description, ...node }) => {
    const { $ref, anyOf, format, ...rest } = node;
    if ($ref && nameOf($ref) === 'Json') return {};
    if ($ref) return isShared(nameOf($ref)) ? { $ref } : { ...strict(definitions[nameOf($ref)]), ...rest };
    if (anyOf) {
      const options = branches(node).map(strict);
      if (options.some((option) => option.pattern) && options.some((option) => option.const)) {
        return { type: 'string', pattern: `${DURATION.source}|^${options.find((option) => option.const).const}$` };
      }
      const typeOf = (option) => option.type ?? 'object';
      const loose = (type) => (type === 'integer' ? 'number' : type);
      const choices = options.map((option) =>
        Object.fromEntries([
          ['if', { type: [typeOf(option)].flat().map(loose) }],
          ['then', option],
        ]),
      );
      return { ...rest, type: [...new Set(options.flatMap(typeOf))], allOf: choices };
    }
    if (format === 'duration') return { ...rest, pattern: DURATION.source };
    if (format) return { ...rest, enum: { protocol: PROTOCOL_NAMES, engine: ENGINE_NAMES }[format] ?? FORMAT_NAMES };
    if (rest.properties)
      rest.properties = Object.fromEntries(
        Object.entries(rest.properties).map(([key, value]) => [key, orReference(value)]),
      );
    if (rest.properties || rest.additionalProperties?.$ref?.endsWith('Document')) rest.patternProperties = EXTENSIONS;
    if (rest.items) rest.items = orReference(rest.items);
    if (typeof rest.additionalProperties === 'object')
      rest.additionalProperties = orReference(rest.additionalProperties);
    return rest;
  };
  const orReference = (node) => {
    const schema = strict(node);
    const description = node.description?.replaceAll('\n', ' ');
    return Object.keys(schema).length === 0
      ? { description }
      : { description, if: { $ref: '#/definitions/Reference' }, else: schema };
  };
  const shared = Object.keys(definitions)
    .filter(isShared)
    .map((name) => [name, strict(definitions[name])]);
  const { PlanDocument, ...others } = Object.fromEntries(shared);
  const Reference = { description: 'Filled in before the plan is checked.', type: 'string', pattern: String.raw`\$\{` };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'runner plan',
    ...PlanDocument,
    definitions: { Reference, ...others },
  };
}

/** Each table stands between `<!-- keys of NAME -->` and `<!-- end -->`. */
function withTables(page, plan) {
  const row = ([key, { description = '', else: schema }]) => {
    const values = (schema?.enum ?? schema?.items?.else.enum)?.map((value) => `\`${value}\``).join(', ');
    return `| \`${key}\` | ${description.replaceAll('|', '\\|')}${values ? ` Values: ${values}.` : ''} |`;
  };
  return page.replace(/(<!-- keys of (\w+) -->).*?<!-- end -->/gs, (_all, mark, name) => {
    const { properties } = name === 'Plan' ? plan : plan.definitions[`${name}Document`];
    return [mark, '| Key | Meaning |', '|---|---|', ...Object.entries(properties).map(row), '<!-- end -->'].join('\n');
  });
}

const plan = planSchema(await tables());
const schemas = {
  plan,
  ...Object.fromEntries(Object.entries(RESULTS).map(([name, type]) => [name, generator.createSchema(type)])),
};
const files = {
  ...Object.fromEntries(
    Object.entries(schemas).map(([name, schema]) => [
      `schemas/${name}.schema.json`,
      `${JSON.stringify(schema, null, 2)}\n`,
    ]),
  ),
  'docs/plan.md': withTables(readFileSync('docs/plan.md', 'utf8'), plan),
};
for (const [path, content] of Object.entries(files)) {
  if (!process.argv.includes('--check')) writeFileSync(path, content);
  else if (readFileSync(path, 'utf8') !== content) {
    console.error(`${path} is out of date: run \`npm run schemas\``);
    process.exitCode = 1;
  }
}
