"""THINGS: 1,854 objects on 66 named dimensions, learnt from odd-one-out judgments."""

from collections.abc import Iterator

import pandas as pd

from inductdb.store.datasets.dataset import Dataset, Loader
from inductdb.store.datasets.download import on_github
from inductdb.store.entities.summary import Summary
from inductdb.store.importers.norms import import_norms

# Its ids number the senses of a word, as in `bat1` and `bat2`. These say what each number means.
SENSES = {
    "bat": ["animal", "sporting"],
    "baton": ["conducting", "police", "twirling", "relay"],
    "bow": ["knot", "weapon", "ribbon"],
    "bracelet": ["watch strap", "jewelry"],
    "button": ["clothing", "switch"],
    "calf": ["animal", "leg"],
    "camera": ["photo", "video"],
    "chest": ["body", "box"],
    "chicken": ["meat", "bird"],
    "clipper": ["garden", "nails"],
    "crystal": ["chemical", "rock"],
    "file": ["tool", "folder"],
    "hook": ["door", "hanging"],
    "juicer": ["manual", "electric"],
    "mold": ["container", "fungus"],
    "mouse": ["animal", "computer"],
    "pepper": ["spice", "vegetable"],
    "pipe": ["smoking", "plumbing"],
    "punch": ["drink", "tool"],
    "rack": ["storage", "display"],
    "screen": ["projection", "netting"],
    "shell": ["ammunition", "animal", "nut"],
    "stamp": ["postage", "rubber"],
    "stove": ["cooking", "heating"],
    "straw": ["hay", "drinking"],
    "tank": ["army", "container"],
    "walker": ["walking frame", "baby"],
}


def _load(source: Loader) -> Iterator[Summary]:
    ids, dimensions = (
        source.files.path(name).read_text(encoding="utf-8").splitlines()
        for name in ("unique_id.txt", "labels_66.txt")
    )
    named = {
        f"{word}{number}": f"{word} ({sense})"
        for word, senses in SENSES.items()
        for number, sense in enumerate(senses, 1)
    }
    values = source.files.csv("spose_embedding_66d_sorted.txt", sep="\t", names=dimensions)
    items = pd.DataFrame({"item": [named.get(id, id) for id in ids]})
    table = items.join(values.clip(lower=0))  # A few are just below 0.
    yield import_norms(source.db, source.credited(table), "things")


THINGS = Dataset(
    name="things",
    holds="Norms of 1,854 objects on 66 named dimensions",
    citation="Hebart et al. (2023), eLife 12; in the copy kept by Hansen and Hebart",
    terms="None stated",
    load=_load,
    downloads=on_github(
        "ViCCo-Group/semantic_features_gpt_3",
        "3b132af668bc61706b944dcfd6b01672d3a49c34",
        [
            (
                "data/things/spose_embedding_66d_sorted.txt",
                "6a485922fe22c10b2eb920140198488451d44ac6de0c6be5e8ee8eec8a2007cc",
            ),
            (
                "data/things/labels_66.txt",
                "396f333a38d629a503f894b0ee7929af0ed073bc59a3c0d86ec5e88de713f808",
            ),
            (
                "data/things/unique_id.txt",
                "e2e59d02197e89776034938e7a73940a0823cacac4b6084b56b1d8959816ff76",
            ),
        ],
    ),
)
