// A real nginx as a reverse proxy on loopback. It reads and writes nothing outside a folder of its own.
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort, startProgram } from './program';

const TEMP_PATHS = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path ${name};`);

/**
 * `directives` stand beside `proxy_pass`, as in `proxy_buffering off;`. With none, nginx has its own defaults.
 * Only paths under `location` are passed on.
 */
export async function startNginx(upstreamUrl: string, directives = '', location = '/') {
  const prefix = mkdtempSync(join(tmpdir(), 'runner-nginx-'));
  const port = await freePort();
  // Root is the only user in the tests' namespace, so nginx cannot switch to another.
  const config = `
    daemon off;
    master_process off;
    user root;
    pid nginx.pid;
    error_log stderr;
    events { worker_connections 1024; }
    http {
      access_log off;
      ${TEMP_PATHS.join(' ')}
      server {
        listen 127.0.0.1:${port};
        location ${location} { proxy_pass ${upstreamUrl}; ${directives} }
      }
    }`;
  writeFileSync(join(prefix, 'nginx.conf'), config);
  const nginx = await startProgram({
    command: ['nginx', '-p', prefix, '-c', 'nginx.conf'],
    // It writes this file once it listens. A request would reach the upstream, and be counted there.
    ready: async () => existsSync(join(prefix, 'nginx.pid')),
    timeoutMs: 60_000,
  });
  const stop = async () => {
    await nginx.stop();
    rmSync(prefix, { recursive: true, force: true });
  };
  return { url: `http://127.0.0.1:${port}`, stop };
}

/**
 * A gateway that holds a stream back until a buffer of `size` is full. nginx passes each HTTP chunk on at once,
 * whatever its buffers, and fills them only from a body without chunks. So a second nginx takes the chunks away.
 */
export async function startBufferingNginx(upstreamUrl: string, size: string, location = '/') {
  const inner = await startNginx(upstreamUrl, 'proxy_buffering off; chunked_transfer_encoding off;');
  const buffers = `proxy_buffering on; proxy_buffer_size ${size}; proxy_buffers 8 ${size};`;
  const outer = await startNginx(inner.url, buffers, location);
  return { url: outer.url, stop: () => outer.stop().then(inner.stop) };
}
