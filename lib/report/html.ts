/** Markup that is safe to put in a page as it is. */
export class Html {
  /** Trusts `markup`. Anything that came from a user goes through {@link html} instead. */
  constructor(readonly markup: string) {}
}

/** What a template accepts: text is escaped, lists are joined, and absent values leave nothing. */
export type Content = Html | string | number | false | null | undefined | readonly Content[];

function render(content: Content): string {
  if (content instanceof Html) return content.markup;
  if (content === false || content === null || content === undefined) return '';
  if (typeof content === 'object') return content.map(render).join('');
  return String(content).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A template whose values stay text, between tags and inside quoted attributes alike. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Html {
  // The templates' own indentation would be a tenth of a report with many classes.
  const compact = parts.map((part) => part.replace(/\n\s+/g, '\n'));
  return new Html(compact.map((part, at) => part + render(values[at])).join(''));
}
