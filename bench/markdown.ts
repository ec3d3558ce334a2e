/** A table that reads well in a terminal, and can be pasted into the docs. */
export function markdownTable([heading, ...body]: string[][]): string {
  const widths = heading.map((title, at) =>
    Math.max(3, title.length, ...body.map((row) => row[at].length)),
  );
  const rows = [heading, widths.map((width) => '-'.repeat(width)), ...body];
  const lines = rows.map((row) => row.map((cell, at) => cell.padEnd(widths[at])).join(' | '));
  return lines.map((line) => `| ${line} |\n`).join('');
}
