// A chat server for plans to launch: `node launched-server.js PORT MODE`. Like a real engine, it has a child process.
import { spawn } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http';

const [port, mode] = process.argv.slice(2);
const child = spawn('sleep', ['300'], { stdio: 'ignore' });
appendFileSync('pids', `${process.pid}\n${child.pid}\n`);
console.log(`starting as ${mode} with ${process.env.HF_TOKEN}`);

const WHILE_LOADING = { empty: '{"data":[]}', refusing: '{"error":"loading"}' };

function crash() {
  console.error('out of memory');
  process.exit(7);
}

if (mode === 'broken') crash();
if (mode === 'deaf') process.on('SIGTERM', () => {});
let looks = 0;
let dead = false;
createServer((request, response) => {
  // It is healthy before it has a model, as a router is.
  const loading = mode === 'stuck' || looks < 2;
  if (dead) return response.writeHead(500).end();
  if (request.url === '/health') return response.end();
  if (request.method === 'GET') looks++;
  if (loading && request.method === 'GET' && mode in WHILE_LOADING) return response.end(WHILE_LOADING[mode]);
  if (loading) return response.writeHead(503).end();
  if (request.method === 'GET') return response.end(JSON.stringify({ data: [{ id: mode }] }));
  if (mode === 'fragile') crash();
  if (mode === 'hollow') {
    console.error('the engine core has died');
    dead = true;
  }
  const frame = { choices: [{ delta: { content: mode }, finish_reason: 'stop' }] };
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.end(`data: ${JSON.stringify(frame)}\n\ndata: [DONE]\n\n`);
}).listen(port, '127.0.0.1');
