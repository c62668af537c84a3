"""A network that judges `<item> <feature>` true or false, and so gives any word a vector."""

from collections.abc import Collection, Iterable, Sequence

from inductdb.store.arrays import Matrix, sigmoid
from inductdb.store.entities.spaces.space import Space
from inductdb.store.language.names import Vocabulary


class VerifierSpace(Space):
    """Its `details` are the weights' `files`, and the `words` that it was trained on."""

    kind = "verifier"
    any_word = True
    has_logits = True

    def population(self, taxonomy_items: Sequence[str]) -> list[str]:
        return list(taxonomy_items or self.details["words"])

    def vocabulary(self, categories: Collection[str] = (), words: Iterable[str] = ()) -> Vocabulary:
        familiar = [*self.details["words"], *words]
        return Vocabulary(familiar, self.aliases, categories, open_ended=True)

    def values(self, items: Sequence[str]) -> Matrix:
        return sigmoid(self.stored(items))

    def require_probabilities(self, reader: str) -> None:
        """Its values are probabilities."""
