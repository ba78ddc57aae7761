import { createHash } from 'node:crypto';
import script from './browser/main.ts?bundle';
import { type Fragment, folded, html, Markup } from './markup';
import { NOTICES } from './notices';
import { STYLE } from './style';

/** A whole page, which may run its own script and fetch nothing. */
export function page(title: string, content: Fragment): string {
  const hash = createHash('sha256').update(script).digest('base64');
  const policy = `default-src 'none'; script-src 'sha256-${hash}'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'`;
  return html`<!doctype html>
    <html lang="en"><head><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <link rel="icon" href="data:,">
    <title>${title}</title><style>${new Markup(STYLE)}</style></head>
    <body><main>${content}
    <div id="reading" aria-live="polite"></div>
    <footer><noscript><p>The charts need JavaScript.</p></noscript>
    ${folded('Charts are drawn with Observable Plot and D3', html`<pre>${NOTICES}</pre>`)}</footer></main>
    <script>${new Markup(script)}</script></body></html>
  `.text;
}
