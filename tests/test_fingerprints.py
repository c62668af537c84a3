"""A changed fingerprint makes every lab compute that model's predictions again."""

import pytest
from pydantic import create_model

from inductdb import store
from inductdb.workers.modelling.fingerprints import FIRST_PARAMETERS, fingerprint
from inductdb.workers.modelling.specs import build, parse

from .frozen import freeze

COMMIT = "0" * 40
RELEASED = {
    "overlap": "51cb42051aff45ea",
    "projection": "a1327c08161548dc",
    "hybrid": "f8c54d03094ece2a",
    "scm": "1e9c25d74053dfa5",
    "contrast": "080dd268e020bd95",
    "context": "33c9a7a703501c5a",
    "focus": "a5a65e9c18b64876",
    "isc-ci": "54e02d88c7cd43b5",
    "fitted:fit=blend": "b30819cc043208b2",
    f"nli:revision={COMMIT}": "153aef188af86043",
    f"llm:model=any,revision={COMMIT}": "26c9a3c6077687ba",
    "llm:endpoint=lab,model=any": "f42095052bcec96c",
}


@pytest.fixture(scope="module")
def frozen(new_store):
    with new_store() as db:
        store.restore(db, freeze.FOLDER / "0001.backup")
        yield db


def test_every_kind_of_the_first_format_is_pinned():
    assert {parse(spec)[0] for spec in RELEASED} >= set(FIRST_PARAMETERS)


@pytest.mark.parametrize("spec", RELEASED)
def test_a_fingerprint_stays_as_released_even_with_a_new_parameter(frozen, spec):
    built = build(frozen, spec)
    assert built.record.fingerprint[:16] == RELEASED[spec]

    def with_novelty(**value):
        kind = type(built.model)
        grown = create_model(
            "Grown", __base__=kind, __module__=kind.__module__, novelty=(float, 0.5)
        )
        model = grown(**built.model.parameters(), **value)
        model._db, model._machine = frozen, built.model._machine
        return fingerprint(built.record.kind, model)

    assert with_novelty() == built.record.fingerprint != with_novelty(novelty=1)
