"""Arguments as English, for language models and for participants."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from inductdb.store.language.arguments import Argument
from inductdb.store.language.names import Vocabulary, without_sense

BLANK = "have property X"
BLANK_NOTE = "the model treats the property as blank"
MASS_NOUNS = frozenset(
    """
    asparagus bacon beef beer bread broccoli butter cauliflower celery champagne cheese
    chocolate clothing coffee cola corn cream cutlery equipment espresso flour food footwear
    fruit furniture garlic gold grass ham honey ice iron ivy jewellery jewelry juice ketchup
    kitchenware lemonade lettuce luggage meat metal milk money moss oil parsley pasta platinum
    pork rhubarb rice salt sand silver soup spinach steel sugar tea underwear water wheat wine
    wood wool yoghurt yogurt
    """.split()
)
# What the public taxonomies mean by some of their headings. `all kitchens` would be rooms.
CATEGORY_NOUNS = {
    "kitchen": "kitchen utensil",
    "living": "living thing",
    "music": "musical instrument",
    "reading": "reading material",
}
ADVERB = re.compile(r"\w{3,}(?<!pp)(?<!re)(?<!tip)ly|never|always|often|also|sometimes|seldom|only")
MODALS = "can cannot can't could may might must shall should will won't would had did".split()
PAST = re.compile(r"^(?!shed$|shred$|wed$|embed$).*[^e]ed$")
HELPERS = {*MODALS, "is", "are", "was", "were"} - {"had", "did"}
"""The verbs that `not` can follow."""
IRREGULAR = {"are": "is", "have": "has", "do": "does", "were": "was", "go": "goes"}
IRREGULAR |= {f"{plural}n't": f"{singular}n't" for plural, singular in IRREGULAR.items()}


@cache
def _english() -> Any:
    import inflect  # Takes a second.

    return inflect.engine()


@cache
def plural(noun: str) -> str:
    already = not noun.endswith(("ss", "us", "is")) and _english().singular_noun(noun)
    return noun if already else str(_english().plural_noun(noun))


def agree(property: str, many: bool) -> str:
    """A verb phrase, typed for either number, made to fit its subject."""
    words = property.rstrip(".").split() or BLANK.split()
    place = next((n for n, word in enumerate(words) if not ADVERB.fullmatch(word)), 0)
    verb = _plural_verb(words[place].lower())
    words[place] = verb if many else _singular_verb(verb)
    return re.sub(r"\b(its|their)\b", "their" if many else "its", " ".join(words))


def negate(property: str, many: bool) -> str:
    """A verb phrase, made to fit its subject and to say the opposite."""
    words = agree(property, many).replace("cannot", "can not").replace("can't", "can not").split()
    if "never" in words[:2]:
        words.remove("never")
        return " ".join(words)
    place = next((n for n, word in enumerate(words) if not ADVERB.fullmatch(word)), 0)
    before, verb, rest = words[:place], words[place], words[place + 1 :]
    if verb.endswith("n't"):
        verb, rest = "will" if verb == "won't" else verb.removesuffix("n't"), ["not", *rest]
    is_helper = verb in HELPERS or (verb in ("has", "have") and rest[:1] in (["been"], ["got"]))
    if rest[:1] == ["not"]:
        plain = verb in ("do", "does")
        return agree(" ".join([*before, *([] if plain else [verb]), *rest[1:]]), many)
    if rest[:1] == ["no"]:
        return " ".join([*before, verb, *rest[1:]])
    if is_helper:
        return " ".join([verb, "not", *before, *rest]).replace("can not", "cannot")
    if verb in ("had", "did") or PAST.search(verb):
        return " ".join(["never", verb, *rest])
    return " ".join(["do" if many else "does", "not", *before, _plural_verb(verb), *rest])


def _plural_verb(verb: str) -> str:
    if verb in IRREGULAR or verb in MODALS:
        return verb
    plurals = {singular: plural for plural, singular in IRREGULAR.items()}
    return plurals.get(verb) or str(_english().plural_verb(verb))


def _singular_verb(plural: str) -> str:
    if plural in MODALS or re.search("[^e]ed$", plural):
        return plural
    if plural in IRREGULAR:
        return IRREGULAR[plural]
    if re.search("[^aeiou]y$", plural):
        return f"{plural[:-1]}ies"
    return f"{plural}es" if plural.endswith(("s", "x", "z", "ch", "sh")) else f"{plural}s"


@dataclass(frozen=True)
class Wording:
    """A space's plurals and display forms, and which names are categories."""

    vocabulary: Vocabulary = field(default_factory=lambda: Vocabulary(()))
    forms: dict[str, dict[str, str]] = field(default_factory=dict)
    categories: frozenset[str] = frozenset()

    def identity(self) -> list[Any]:
        return [self.vocabulary.known, self.forms]

    def noun(self, name: str) -> tuple[str, bool]:
        """A kind of thing as a subject, such as `geese` or `all furniture`, and if it is plural."""
        item = self.vocabulary.get(name) or name.removeprefix("all ")
        forms = self.forms.get(item, {})
        usual = CATEGORY_NOUNS.get(item, item) if item in self.categories else item
        word = forms.get("display", without_sense(usual))
        mass = word.lower().split()[-1] in MASS_NOUNS and forms.get("plural", word) == word
        noun = word if mass else forms.get("plural") or plural(word)
        general = item in self.categories or name.startswith("all ")
        return f"all {noun}" if general else noun, not mass

    def claim(self, names: Sequence[str], property: str) -> str:
        """`robins and geese have property X`"""
        nouns = [self.noun(name) for name in names]
        return f"{_listed(nouns)} {agree(property, many=len(nouns) > 1 or nouns[0][1])}"

    def given(self, argument: Argument) -> str:
        """`robins and geese fly, but cows do not fly`"""
        has = argument.premises and self.claim(argument.premises, argument.property)
        if not argument.negatives:
            return has or ""
        lacks = self.denial(argument.negatives, argument.property)
        return f"{has}, but {lacks}" if has else lacks

    def denial(self, names: Sequence[str], property: str) -> str:
        """`cows and fish do not have property X`. `All fish do not` could mean only some."""
        nouns = [(noun.removeprefix("all "), many) for noun, many in map(self.noun, names)]
        return f"{_listed(nouns)} {negate(property, many=len(nouns) > 1 or nouns[0][1])}"

    def argument(self, argument: Argument) -> str:
        """`Robins fly. Therefore, geese fly.`, or `Wasps are like bees.`"""
        if argument.similarity:
            other, _ = self.noun(argument.conclusion)
            return sentence(f"{self.claim(argument.premises, 'are like')} {other}")
        inferred = self.claim([argument.conclusion], argument.property)
        return f"{sentence(self.given(argument))} Therefore, {inferred}."


def _listed(nouns: list[tuple[str, bool]]) -> str:
    *rest, last = (noun for noun, _ in nouns)
    return f"{', '.join(rest)} and {last}" if rest else last


def sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."
