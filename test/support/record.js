// Runs recorder.ts, which Node cannot load by itself.
import { runnerImport } from 'vite';

await runnerImport(`${import.meta.dirname}/recorder.ts`);
