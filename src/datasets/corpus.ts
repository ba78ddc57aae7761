import { RowProblems } from './problems';
import { readRows } from './read-rows';
import { hashFile } from './text-file';
import { textsOf } from './texts';

/** The first `maxCharacters` of a file's prompts and recorded answers. The hash is of the whole file. */
export async function readCorpus(path: string, maxCharacters: number): Promise<{ texts: string[]; sha256: string }> {
  const problems = new RowProblems(path);
  const texts: string[] = [];
  let room = maxCharacters;
  const { format } = await readRows(
    problems,
    {},
    {
      take({ turns }) {
        for (const text of turns.flatMap(({ content, answer = '' }) => [...textsOf(content), answer])) {
          if (room <= 0 || !text.trim()) continue;
          texts.push(text.slice(0, room).replace(/[\ud800-\udbff]$/, ''));
          room -= text.length;
        }
      },
      skip() {},
      isFull: () => room <= 0,
    },
  );
  if (texts.length === 0) problems.stop(undefined, `a corpus needs text, and this ${format} file has none`);
  return { texts, sha256: await hashFile(problems) };
}
