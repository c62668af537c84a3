"""CSLB, McRae and XCSLB: features that people listed. Each listed feature counts as present."""

from collections.abc import Iterator

import pandas as pd

from inductdb.store.datasets.dataset import Dataset, Loader
from inductdb.store.datasets.download import on_github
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
    name="cslb",
    holds="Production norms: the spaces cslb (labels) and cslb-phrases (participants' own wording)",
    citation="Devereux, Tyler, Geertzen and Randall (2014), Behavior Research Methods 46",
    terms="For researchers",
    load=_cslb,
    downloads=on_github(
        "ViCCo-Group/semantic_features_gpt_3",
        "3b132af668bc61706b944dcfd6b01672d3a49c34",
        [
            (
                "data/cslb/norms.dat",
                "d81d512028acada062947a1ea1b588db3a2875ce14bd5052d6e9b0ccb55b6197",
            ),
        ],
    ),
)
MCRAE = Dataset(
    name="mcrae",
    holds="Production norms",
    citation="McRae, Cree, Seidenberg and McNorgan (2005), Behavior Research Methods 37",
    terms="Non-commercial use, with citation",
    load=_mcrae,
    downloads=on_github(
        "danoneata/probing-norms",
        "fd30c589ce14ae43ed844d8611c4bbc6468daccb",
        [
            (
                "data/norms/mcrae/CONCS_FEATS_concstats_brm.txt",
                "fe796831232b164635c258095749320665c18c40186778e8d8baf4b0c4cdba23",
            ),
        ],
    ),
)
XCSLB = Dataset(
    name="xcslb",
    holds="Norms that extend CSLB, with categories and plurals",
    citation="Misra, Rayz and Ettinger (2023), COMPS; derived from CSLB",
    terms="MIT repository",
    load=_xcslb,
    downloads=on_github(
        "kanishkamisra/world",
        "35ea11d392d0e2fe36795ddbd3f9857058629d8a",
        [
            (
                "data/xcslb_compressed.csv",
                "00b90759fb66ef7699b9181751b1406a6667eb184695c38d30bccc63ba7d4eef",
            ),
            (
                "data/concept_senses.csv",
                "da197af24542d9573910bfe80646dc406ce201e1be2f734f0c8c8ad97439f7c7",
            ),
        ],
    ),
)
