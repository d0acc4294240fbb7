"""How names are compared. The app's `names.ts` does alike."""

import unicodedata

# Unicode does not take these apart into a letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i"}
)


def searchable(text: str) -> str:
    """Without case and accents."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).lower()
    unmarked = (each for each in letters if not unicodedata.category(each).startswith("M"))
    return "".join(unmarked).translate(_PLAIN_LETTERS)
