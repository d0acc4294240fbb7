// Comparing the names that people give to things.

export interface Named {
  id: string;
  name: string;
}

// Unicode does not take these apart into a letter and an accent.
const PLAIN_LETTERS: Record<string, string> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i" };

const searchable = (text: string) => text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "").replace(/[^ -~]/g, (letter) => PLAIN_LETTERS[letter] ?? letter);

/** Tests whether some texts have every word of `search`, ignoring case and accents, so that "gerat" finds "Gerät". */
export function searchMatcher(search: string) {
  const words = searchable(search).split(/\s+/);
  return (...texts: (string | null | undefined)[]) => {
    const text = searchable(texts.join(" "));
    return words.every((word) => text.includes(word));
  };
}

export type Labelled<T> = T & { label: string };

/** The same for names that a reader would take for one. */
export const nameKey = (name: string) => name.normalize().toLowerCase().trim().replace(/\s+/g, " ");

/** Gives each a `label` of its own: "Hall", then "Hall (2)". The items are oldest first, so a new one renumbers nothing. */
export function withLabels<T extends Named>(items: T[]): Labelled<T>[] {
  const names = new Set(items.map((each) => nameKey(each.name)));
  const labels = new Set<string>();
  return items.map((item) => {
    let label = item.name;
    for (let number = 2; labels.has(nameKey(label)) || (label !== item.name && names.has(nameKey(label))); number++) label = `${item.name} (${number})`;
    labels.add(nameKey(label));
    return { ...item, label };
  });
}
