"""CSLB, McRae and XCSLB: features that people listed. Each listed feature counts as present."""

from collections.abc import Iterator

import pandas as pd

from inductdb.store.datasets.dataset import Dataset, Loader
from inductdb.store.entities.summary import Summary
from inductdb.store.importers.categories import import_categories
from inductdb.store.importers.norms import import_norms
from inductdb.store.language.names import fold


def _listed(
    source: Loader, name: str, listed: pd.DataFrame, forms: pd.DataFrame | None = None
) -> Summary:
    """Store counts of participants. A feature that is listed twice has the sum."""
    listed = listed.assign(feature=listed["feature"].map(fold))
    counts = listed.groupby(["item", "feature"], sort=False, as_index=False)["value"].sum()
    return import_norms(source.db, source.credited(counts), name, scale=1, aliases=forms)


def _cslb(source: Loader) -> Iterator[Summary]:
    norms = source.files.csv("norms.dat", sep="\t")
    labels = norms["feature"].str.replace("_", " or ")  # As in `has fur_hair`.
    listed = pd.DataFrame({"item": norms["concept"], "feature": labels, "value": norms["pf"]})
    yield _listed(source, "cslb", listed)
    phrases = listed.assign(feature=norms["feature alternatives"].str.split(";")).explode("feature")
    phrases = phrases.assign(feature=phrases["feature"].fillna("").map(fold), value=1)
    yield _listed(source, "cslb-phrases", phrases[phrases["feature"] != ""].drop_duplicates())


def _mcrae(source: Loader) -> Iterator[Summary]:
    norms = source.files.csv("CONCS_FEATS_concstats_brm.txt", sep="\t")
    features = (
        norms["Feature"]
        .str.replace(r"^(in)?beh_-_", "", regex=True)
        .str.replace(r"^eg_-_", "has the example ", regex=True)
        .str.replace(
            r"^(an?|used|worn|made|found|eaten|associated|like|part|symbol|hunted)_",
            r"is \1_",
            regex=True,
        )
    )
    listed = {"item": norms["Concept"], "feature": features, "value": norms["Prod_Freq"]}
    yield _listed(source, "mcrae", pd.DataFrame(listed))


def _xcslb(source: Loader) -> Iterator[Summary]:
    norms = source.files.csv("xcslb_compressed.csv")
    senses = source.files.csv("concept_senses.csv").rename(columns={"concept": "item"})
    listed = norms.rename(columns={"concept": "item", "label": "value"})
    forms = senses[senses["item"].isin(listed["item"])][["item", "plural"]]
    yield _listed(source, "xcslb", listed, forms)
    yield import_categories(source.db, source.credited(senses[["item", "category"]]), "xcslb")


CSLB = Dataset(
    "cslb",
    "Production norms: the spaces cslb (labels) and cslb-phrases (participants' own wording)",
    "Devereux, Tyler, Geertzen and Randall (2014), Behavior Research Methods 46",
    "For researchers",
    _cslb,
)
MCRAE = Dataset(
    "mcrae",
    "Production norms",
    "McRae, Cree, Seidenberg and McNorgan (2005), Behavior Research Methods 37",
    "Non-commercial use, with citation",
    _mcrae,
)
XCSLB = Dataset(
    "xcslb",
    "Norms that extend CSLB, with categories and plurals",
    "Misra, Rayz and Ettinger (2023), COMPS; derived from CSLB",
    "MIT repository",
    _xcslb,
)
