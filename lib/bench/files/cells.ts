// How numbers, and lists of them, are written in the cells of a table.

export const NUMBER = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;

// Wider than what can be read, so that "1.234,5", "NaN" or "[0.5" is refused instead of being left out.
const LOOKS_NUMERIC =
  /^([\w.]+\()?[-+−([{"'$€£]{0,4}(\d[\d.,' ]*|[.,]\d+|nan|inf(inity)?)(e[-+]?\d+)?[-)\]}"'%]{0,4}$/i;
const SCALAR_CALL = /\b(?:np|numpy)\.(?:float|u?int)\d+\(([^()]*)\)/g;
const ARRAY_CALL = /^(?:np\.|numpy\.)?(?:array|tensor)\((\[[^\]]*\]+)[^\]]*\)$/;
const BRACKETS = /^(?:\[+([^\]]*)\]+|\{([^}]*)\}|\(([^)]*)\))$/;

export function looksNumeric(cell: string | undefined): boolean {
  return cell !== undefined && LOOKS_NUMERIC.test(cell);
}

/** The items of a list as JSON, Python, NumPy, PyTorch or PostgreSQL print it, or with no brackets. */
export function itemsOf(cell: string): string[] {
  const list = cell.replace(SCALAR_CALL, '$1').replace(ARRAY_CALL, '$1');
  const inside = (BRACKETS.exec(list)?.slice(1).join('') ?? list).trim();
  return inside === '' ? [] : inside.split(/\s*[,;|]\s*|\s+/);
}

/** Wider than what can be read too. One number with a thousands separator is no list. */
export function looksPacked(cell: string | undefined): boolean {
  if (cell === undefined || NUMBER.test(cell)) return false;
  if (/^([\w.]+\()?[[{][\s[]*["']?([\w.]+\()?[-+]?\.?\d[^]*[\]})]$/.test(cell)) return true;
  const items = itemsOf(cell);
  const numbers = items.filter((item) => NUMBER.test(item));
  if (numbers.length < items.length) return false;
  return numbers.filter((item) => item.includes('.')).length > 1 || numbers.length > 4;
}
