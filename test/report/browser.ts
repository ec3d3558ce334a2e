import { pathToFileURL } from 'node:url';
import { expect } from 'chai';
import { type Browser, chromium, type Page } from 'playwright-core';
import { findProgram } from './find-program';

/**
 * Call inside `describe`. Gives a function that opens a report in headless Chromium and checks what
 * holds for all of them: nothing is fetched, nothing is logged, and every picture decodes.
 */
export function useBrowser(): (file: string) => Promise<Page> {
  let browser: Browser | undefined;
  before(async function () {
    const executablePath = findProgram('chromium', 'chromium-browser', 'google-chrome');
    if (!executablePath) {
      console.log('\n  Skipping the browser tests: chromium is not on PATH.');
      this.skip();
    }
    browser = await chromium.launch({ executablePath });
  });
  after(() => browser?.close());

  return async (file) => {
    const page = await browser!.newPage({ offline: true, viewport: { width: 1200, height: 900 } });
    const url = pathToFileURL(file).href;
    const surprises: string[] = [];
    page.on('request', (request) => request.url() !== url && surprises.push(request.url()));
    page.on('console', (message) => surprises.push(message.text()));
    await page.goto(url);
    const broken = await page.evaluate(
      '[...document.images].filter((i) => !i.naturalWidth).length',
    );
    expect({ surprises, broken }).to.deep.equal({ surprises: [], broken: 0 });
    expect(await page.locator('script, b, u').count(), 'markup from labels').to.equal(0);
    const hidden = await page.evaluate(
      `[...document.querySelectorAll('html, .scroll:not(.huge)')]
        .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.innerText.slice(0, 60))`,
    );
    expect(hidden, 'columns out of view').to.eql([]);
    return page;
  };
}
