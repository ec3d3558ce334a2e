import { readFile } from 'node:fs/promises';
import { dataFolder } from '../cache';

async function readElements(file: string, tag: string): Promise<string[]> {
  const text = await readFile(dataFolder('cranfield', file), 'utf8');
  const elements = text.matchAll(new RegExp(`<${tag}>(.*?)</${tag}>`, 'gs'));
  return Array.from(elements, ([, content]) => content.replace(/\s+/g, ' ').trim());
}

/** The abstracts, each of which starts with its title. */
export const readAbstracts = (): Promise<string[]> => readElements('cran.all.1400.xml', 'text');

export const readQuestions = (): Promise<string[]> => readElements('cran.qry.xml', 'title');

/** For each question, the abstracts that were judged relevant. Both count from 0. */
export async function readJudgments(): Promise<number[][]> {
  const relevant: number[][] = [];
  const text = await readFile(dataFolder('cranfield', 'cranqrel.trec.txt'), 'utf8');
  for (const line of text.trim().split('\n')) {
    const [question, , abstract, grade] = line.trim().split(/\s+/).map(Number);
    if (grade > 0) (relevant[question - 1] ??= []).push(abstract - 1);
  }
  return relevant;
}
