// Filters text by the words that a reader types.

/** Return a test of whether a text has every word. A number is matched whole: 5 is 5.0, and not 15 or 50. */
function hasWords(query) {
  const bare = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "");
  const patterns = bare(query).split(/\s+/).map((typed) => {
    const word = typed.replace(/(\d)\.0+$/, "$1"), before = /^\d/.test(word) ? "(?<![\\d.])" : "";
    const after = /(^|[^\d.])\d+$/.test(word) ? "(\\.0+)?(?!\\.?\\d)" : "";
    return new RegExp(before + word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") + after, "i");
  });
  return (text) => patterns.every((pattern) => pattern.test(bare(text)));
}

function filterBox(label) {
  return Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter", ariaLabel: label });
}
