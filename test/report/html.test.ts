import { expect } from 'chai';
import fc from 'fast-check';
import { parseHTML } from 'linkedom';
import { html } from '../../lib/report/html';
import { lineChart } from '../../lib/report/line-chart';

const markupLike = fc.string({ unit: fc.constantFrom(...'<>&"\'/= ab;#', '&amp;', '</p>', '<b>') });

describe('html templates', () => {
  it('give back any text, from content and from attributes', () => {
    fc.assert(
      fc.property(markupLike, (text) => {
        const { document } = parseHTML(html`<p title="${text}">${text}</p>`.markup);
        const paragraph = document.querySelector('p')!;
        expect([paragraph.textContent, paragraph.getAttribute('title')]).to.eql([text, text]);
        expect(paragraph.children).to.have.length(0);
      }),
      { seed: 1 },
    );
  });

  it('nest, join lists and drop absent values', () => {
    const inner = [html`<i>${0}</i>`, '<', [null, false, undefined]];
    expect(html`<p>${inner}</p>`.markup).to.equal('<p><i>0</i>&#60;</p>');
  });

  it('keep the names in a chart as text', async () => {
    const name = '</title></svg><b>"red';
    const { markup } = await lineChart({
      title: name,
      x: { label: name },
      y: { label: 'y', type: 'log' },
      series: [{ name, points: [1, 20].map((y) => ({ x: `${name}${y}`, y, label: name })) }],
    });
    expect(markup).not.to.include('<b>');
    const { document } = parseHTML(markup);
    expect(document.querySelectorAll('b')).to.have.length(0);
    expect(document.querySelectorAll('circle')).to.have.length(2);
    expect(document.querySelector('circle title')!.textContent).to.equal(`${name}: ${name}1, 1`);
  });
});
