import { writeAtomically } from '../storage';
import { type Content, type Html, html } from './html';
import { STYLE } from './style';

/** A whole report. It has no script, and its policy lets the browser fetch nothing. */
export function page(title: string, subtitle: Content, body: Content): Html {
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta
          http-equiv="Content-Security-Policy"
          content="default-src 'none'; img-src data:; style-src 'unsafe-inline'"
        />
        <title>${title}</title>
        <link rel="icon" href="data:," />
        <style>
          ${STYLE}
        </style>
      </head>
      <body>
        <header>
          <div>
            <h1>${title}</h1>
            <p>${subtitle}</p>
          </div>
        </header>
        <main>${body}</main>
        <footer>Written by nbnn on ${new Date().toUTCString()}.</footer>
      </body>
    </html>`;
}

/** Saves a page. An earlier report stays whole if this fails. */
export function writePage(path: string, whole: Html): Promise<void> {
  return writeAtomically(path, [Buffer.from(whole.markup)]);
}

/** One titled panel of a page. */
export function section(title: string, ...body: Content[]): Html {
  return html`<section>
    <h2>${title}</h2>
    ${body}
  </section>`;
}

/** A line of small print that says how to read what follows. */
export function note(...text: Content[]): Html {
  return html`<p class="note">${text}</p>`;
}

/** Puts charts or tables side by side, as far as the window allows. */
export function columns(...parts: Content[]): Html {
  return html`<div class="columns">${parts}</div>`;
}

/** A horizontal bar, filled to `share` (0 to 1). */
export function bar(share: number): Html {
  return html`<span class="bar"><span style="width:${(100 * share).toFixed(1)}%"></span></span>`;
}

/** One column of a {@link table}. */
export interface Column<Row> {
  title: string;
  cell: (row: Row) => Content;
  /** Aligns the column to the right. */
  numeric?: boolean;
}

/** A table that scrolls sideways in a narrow window. */
export function table<Row>(rows: readonly Row[], layout: readonly Column<Row>[]): Html {
  const align = (column: Column<Row>): Content => column.numeric && html` class="number"`;
  const cells = (row: Row): Html[] =>
    layout.map((column) => html`<td${align(column)}>${column.cell(row)}</td>`);
  return html`<div class="scroll">
    <table>
      <thead>
        <tr>
          ${layout.map((column) => html`<th${align(column)}>${column.title}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${rows.map(
          (row) =>
            html`<tr>
              ${cells(row)}
            </tr>`,
        )}
      </tbody>
    </table>
  </div>`;
}
