// A chat server for plans to launch: `node launched-server.js PORT MODE`. Like a real engine, it has a child process.
import { spawn } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http';

const [port, mode] = process.argv.slice(2);
const child = spawn('sleep', ['300'], { stdio: 'ignore' });
appendFileSync('pids', `${process.pid}\n${child.pid}\n`);
console.log(`starting as ${mode} with ${process.env.HF_TOKEN}`);

function crash() {
  console.error('out of memory');
  process.exit(7);
}

if (mode === 'broken') crash();
if (mode === 'deaf') process.on('SIGTERM', () => {});
let looks = 0;
createServer((request, response) => {
  // It is healthy before it has a model, as a router is.
  const loading = mode === 'stuck' || looks < 2;
  if (request.url === '/health') return response.end();
  if (request.method === 'GET') looks++;
  if (loading) return response.writeHead(503).end();
  if (request.method === 'GET') return response.end(JSON.stringify({ data: [{ id: mode }] }));
  if (mode === 'fragile') crash();
  const frame = { choices: [{ delta: { content: mode }, finish_reason: 'stop' }] };
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.end(`data: ${JSON.stringify(frame)}\n\ndata: [DONE]\n\n`);
}).listen(port, '127.0.0.1');
