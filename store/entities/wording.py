"""The wording that a stored space and taxonomy give to sentences."""

from inductdb.store.entities.spaces.space import Space
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.language.names import Vocabulary
from inductdb.store.language.sentences import Wording


def wording_of(space: Space | None, taxonomy: Taxonomy | None) -> Wording:
    """The space gives plurals and display forms, and the taxonomy says which names take `all`."""
    forms: dict[str, dict[str, str]] = {}
    for form, item, text in space.forms.values if space else ():
        if form != "alias":
            forms.setdefault(item, {})[form] = text
    categories = sorted(taxonomy.contents) if taxonomy else []
    vocabulary = Vocabulary(forms, space.aliases if space else {}, categories)
    return Wording(vocabulary, forms, frozenset(categories))
