// Finding words in text.

/**
 * Text without its case and accents.
 * @type {(text: string) => string}
 */
export const fold = (text) =>
  text
    .toLowerCase()
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .replaceAll("’", "'");

/** @type {(query?: string) => string[]} */
export const wordsOf = (query = "") => query.split(/\s+/).filter(Boolean);

/**
 * Makes a test of whether a folded text holds every word of a query.
 * @type {(query?: string) => (folded: string) => boolean}
 */
export function matcher(query) {
  const words = wordsOf(query).map(fold);
  return (folded) => words.every((word) => folded.includes(word));
}

/**
 * Where any of the phrases is in a text, whatever its case and spacing.
 * @type {(phrases: string[], text: string) => [number, number][]}
 */
export function rangesOf(phrases, text) {
  const patterns = phrases.map((phrase) => wordsOf(phrase.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("\\s+"));
  const pattern = patterns.filter(Boolean).join("|");
  return pattern ? [...text.matchAll(new RegExp(pattern, "gi"))].map((it) => [it.index, it.index + it[0].length]) : [];
}
