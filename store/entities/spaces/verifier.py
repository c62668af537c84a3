"""A network that judges `<item> <feature>` true or false, and so gives any word a vector."""

from collections.abc import Sequence

from inductdb.store.arrays import Matrix, sigmoid
from inductdb.store.entities.spaces.any_word import AnyWordSpace


class VerifierSpace(AnyWordSpace):
    """Its `details` have the weights' `files`."""

    kind = "verifier"
    has_logits = True
    signed = False

    def values(self, items: Sequence[str]) -> Matrix:
        return sigmoid(self.stored(items))
