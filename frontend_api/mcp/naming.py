"""Finds what someone means by a name. It never guesses: a wrong guess would switch something."""

import difflib
import itertools
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from smarthome_core.errors import Invalid, printable
from smarthome_core.names import searchable

MAX_CANDIDATES = 20
MAX_SUGGESTIONS = 5

# In the scripts from Devanagari to Lao, and in kana, a mark is no accent: it makes another word.
_MARKED = "\u0900-\u0eff\u3040-\u30fa"
_ACCENTED = re.compile(f"[^{_MARKED}]+")
_WORD = re.compile(rf"(?:[^\W_]|[{_MARKED}])+|[^\w\s.,;:!?'\u2019\"“”()/-]")
_NUMBER = re.compile(r"\d+|[a-rt-z]")
_FILLERS = {"the", "my", "our", "in", "at", "of", "s"}

Thing = TypeVar("Thing")


def words_of(*texts: str | None) -> list[str]:
    """A symbol counts as a word, since it may be all that tells two names apart."""
    text = unicodedata.normalize("NFKC", " ".join(filter(None, texts)))
    return _WORD.findall(_ACCENTED.sub(lambda part: searchable(part[0]), text))


def _numbers_in(words: list[str]) -> set[tuple[str, str]]:
    """Each number, or letter that stands for one, with the word before it."""
    plain = ["", *filter(str.isalnum, words)]
    return {pair for pair in itertools.pairwise(plain) if _NUMBER.fullmatch(pair[1])}


class Unclear(Invalid):
    """A name fits several things, or none."""

    def __init__(self, message: str, code: str, candidates: Sequence["Named[Thing]"]) -> None:
        super().__init__(message, code=code)
        self.candidates = [each.label for each in candidates]


@dataclass(frozen=True)
class Named(Generic[Thing]):
    thing: Thing
    id: str
    name: str
    kind: str | None = None
    """What it may be called apart from its name, such as `light`."""
    room: str | None = None
    home: str | None = None

    @property
    def label(self) -> dict[str, str]:
        parts = {"name": self.name, "type": self.kind, "room": self.room, "home": self.home}
        return {key: text for key, text in parts.items() if text} | {"id": self.id}

    @cached_property
    def _words(self) -> list[str]:
        return words_of(self.name)

    @cached_property
    def _place(self) -> set[str]:
        return {*words_of(self.room, self.home), *_FILLERS}

    def _is_whole_place(self, said: set[str]) -> bool:
        """The "bedroom" is not just the "kids' bedroom", so half a place is only a description."""
        room, home = ({*words_of(each)} - _FILLERS for each in (self.room, self.home))
        return said - _FILLERS in (set(), room, home, room | home)

    def has_numbers_of(self, said: list[str]) -> bool:
        """A number belongs to the word before it: the lamp in bedroom 2 is not "lamp 2"."""
        own = _numbers_in(self._words) | _numbers_in([*words_of(self.kind), *self._words[-1:]])
        own |= _numbers_in(words_of(self.room)) | _numbers_in(words_of(self.home))
        return all(pair in own or ("", pair[1]) in own for pair in _numbers_in(said))

    def is_called(self, said: list[str]) -> bool:
        """Its whole name, with no more around it than where it is."""
        length = len(self._words)
        return length > 0 and any(
            said[at : at + length] == self._words
            and self._is_whole_place({*said[:at], *said[at + length :]})
            for at in range(len(said))
        )

    def is_described_by(self, said: list[str]) -> bool:
        """A place alone describes nothing: "kitchen" is not the only plug in the kitchen."""
        own = {*self._words, *words_of(self.kind)}
        # So that "kitchen lights" fits each of them, and not only one whose name has that word.
        own |= {word + ending for word in own if len(word) > 2 for ending in ("s", "es")}
        return set(said) <= own | self._place and bool(own.intersection(said) - self._place)

    def likeness(self, said: list[str]) -> float:
        own = {*self._words, *words_of(self.kind, self.room)}
        # Some languages put no spaces between words.
        within = sum(not each.isascii() and each in word for each in own for word in said)
        return within + sum(bool(difflib.get_close_matches(word, own, 1, 0.75)) for word in said)


def pick(noun: str, said: str, among: Sequence[Named[Thing]]) -> Thing:
    return find(noun, said, among).thing


def all_fitting(said: str, among: Sequence[Named[Thing]]) -> list[Named[Thing]]:
    """Those with this id, or else this whole name, or else these words."""
    words = words_of(said)
    possible = [it for it in among if it.has_numbers_of(words)] if _numbers_in(words) else among
    return (
        [each for each in among if each.id == said]
        or [each for each in possible if each.name == said or each.is_called(words)]
        or [each for each in possible if each.is_described_by(words)]
    )


def find(noun: str, said: str, among: Sequence[Named[Thing]]) -> Named[Thing]:
    found = all_fitting(said, among)
    if len(found) == 1:
        return found[0]
    quoted = f"“{printable(said)}”"
    if found:
        advice = f"Ask which is meant, and give its id as the {noun}."
        message = f"{quoted} is ambiguous: {len(found)} fit. Nothing was done. {advice}"
        raise Unclear(message, "ambiguous_name", found[:MAX_CANDIDATES])
    message = f"No {noun} that this token may see is called {quoted}. Nothing was done."
    if noun in ("device", "scene", "automation"):
        message += f" `list_{noun}s` has them all."
    raise Unclear(message, "unknown_name", _nearest(words_of(said), among))


def _nearest(said: list[str], among: Sequence[Named[Thing]]) -> list[Named[Thing]]:
    # Bounded, since this compares every word with every other.
    telling = [word for word in said if word not in _FILLERS][:4]
    scored = [(each.likeness(telling), each) for each in among[:1000]]
    scored.sort(key=lambda pair: -pair[0])
    return [each for score, each in scored[:MAX_SUGGESTIONS] if score]
