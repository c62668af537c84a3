"""Spaces that compute a vector for any word or phrase, when it is first needed."""

from collections.abc import Collection, Iterable, Sequence

from inductdb.store.entities.spaces.space import Space
from inductdb.store.errors import listing
from inductdb.store.language.names import Vocabulary


class AnyWordSpace(Space):
    """Its `details` have the `words` that it was trained on."""

    any_word = True

    def population(self, taxonomy_items: Sequence[str]) -> list[str]:
        return list(taxonomy_items or self.details["words"])

    def vocabulary(self, categories: Collection[str] = (), words: Iterable[str] = ()) -> Vocabulary:
        familiar = [*self.details["words"], *words]
        return Vocabulary(familiar, self.aliases, categories, open_ended=True)

    def cautions(self, items: Sequence[str]) -> list[str]:
        senses = self.vocabulary().senses
        open_to_doubt = [" or ".join(senses[i]) for i in items if len(senses.get(i, ())) > 1]
        advice = f"A word with several senses can be given one: {listing(open_to_doubt, 3)}"
        return [advice] if open_to_doubt else []
