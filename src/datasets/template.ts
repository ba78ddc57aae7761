import { nameKey } from './row';

const PLACEHOLDER = /\{\{\s*([^{}"\n]*[^{}"\s])\s*\}\}/g;

export function templateColumns(template = ''): string[] {
  return [...template.matchAll(PLACEHOLDER)].map(([, name]) => name as string);
}

/** One pass over the template, so that nothing in a row's text is taken for a placeholder. */
export function fillTemplate(template: string, prompt: string | undefined, column: (name: string) => string): string {
  return template.replace(PLACEHOLDER, (_, name: string) =>
    prompt !== undefined && nameKey(name) === 'prompt' ? prompt : column(name),
  );
}
