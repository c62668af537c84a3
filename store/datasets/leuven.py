"""The Leuven concept database."""

from collections.abc import Iterator

import pandas as pd

from inductdb.store.datasets.dataset import Dataset, Loader
from inductdb.store.datasets.download import on_github
from inductdb.store.entities.summary import Summary
from inductdb.store.importers.categories import import_categories
from inductdb.store.importers.norms import import_norms
from inductdb.store.language.names import fold

MISSPELT = {"flee": "flea", "canon": "cannon"}


def _load(source: Loader) -> Iterator[Summary]:
    norms = source.files.csv("leuven_combined_features_consolidated.csv")
    forms = _forms(source, norms.iloc[:, 0])
    yield import_norms(source.db, source.credited(norms), "leuven", scale=4, aliases=forms)
    yield import_categories(source.db, source.credited(_categories(source)), "leuven")
    yield from _similarity(source)


def _forms(source: Loader, items: pd.Series) -> pd.DataFrame:
    plurals = source.files.csv("leuven_singular_to_plural.csv")
    forms = pd.DataFrame({"item": plurals["singular"], "plural": plurals["plural"].str.lower()})
    forms = forms[forms["item"].isin(items) & ~forms["item"].isin(MISSPELT)]
    corrected = [
        {"item": item, "alias": name, "display": name, "plural": f"{name}s"}
        for item, name in MISSPELT.items()
    ]
    # The other data sets use the file's plurals, misspelt or not; singulars find those.
    return pd.concat([forms, pd.DataFrame(corrected)], ignore_index=True)


def _categories(source: Loader) -> pd.DataFrame:
    """The norms' categories. Fruit and vegetables have typicality but no norms, and stay out."""
    rated = source.files.csv("leuven_combined_exemplar_data.csv")
    rated["Name"] = rated["Name"].replace("filling-knife", "filling knife")
    # Five animals come first as amphibians, under the label Reptile. Their later rows are the
    # ratings as reptiles.
    typicality = rated.drop_duplicates("Name", keep="last")[["Name", "Category", "Typicality"]]
    categories = source.files.csv("leuven_categories.csv")
    typicality = typicality.rename(columns={"Category": "Category 1"})
    return categories.merge(typicality, on=["Name", "Category 1"], how="left")


def _similarity(source: Loader) -> Iterator[Summary]:
    ratings = source.files.csv("similarity_in_domain.csv")
    ratings = ratings[ratings["Similarity"] > 0]  # -1 and -0.05 mean missing.
    keys = ["Premise 1", "Conclusion", "Domain"]
    pairs = ratings[keys].drop_duplicates(ignore_index=True).reset_index(names="id")
    judged = source.files.csv("similarity_in_domain_llm.csv")
    judged[keys[:2]] = judged[keys[:2]].map(fold).replace({"boot": "boots", "scale": "scales"})
    # The models were asked each pair in one order, or in both.
    turned = judged.rename(columns={"Premise 1": "Conclusion", "Conclusion": "Premise 1"})
    both = (
        pd.concat([judged, turned]).groupby(keys[:2], as_index=False)[["GPT-4", "GPT-3.5"]].mean()
    )
    scores = pairs.merge(both)[["id", "GPT-4", "GPT-3.5"]]
    name = "leuven-similarity"
    yield from source.stimuli(name, pairs.assign(task="similarity"), scores, by="Domain")
    responses = ratings.merge(pairs).rename(columns={"Similarity": "value"})
    # Participant numbers start again in each domain.
    responses["participant"] = responses["Domain"] + responses["participant_id"].astype("str")
    yield source.responses(name, [responses[["participant", "id", "value"]]])


LEUVEN = Dataset(
    name="leuven",
    holds="Norms, categories, typicality, plurals, and pair similarities by participant",
    citation="De Deyne et al. (2008), Behavior Research Methods 40; "
    "consolidated by Giallanza, Rogers and Cohen",
    terms="None stated",
    load=_load,
    downloads=on_github(
        "tylergiallanza/IntegratedSemanticsControlContextInference",
        "bf9f678a15a557142929790a3177a26671511235",
        [
            (
                "data/leuven_dataset/leuven_combined_features_consolidated.csv",
                "0c99ceb4e28f58150d0886c99c5b012f0e12b658fa6f965e6cc32ca85dc3102a",
            ),
            (
                "data/leuven_dataset/leuven_categories.csv",
                "8ab0c21698e92d6d89a2a3ddec41be20939498a583c76b9c892a5b91f6aaaf31",
            ),
            (
                "data/leuven_dataset/leuven_combined_exemplar_data.csv",
                "6988d4c0cf6db25c654f405a3ca22eb59d56266f5adfa58caabf9933bdfab20a",
            ),
            (
                "data/leuven_dataset/leuven_singular_to_plural.csv",
                "758f17ca324a4a2e832039798e24ba8580372a8c358bf7d84a088a309b111c89",
            ),
            (
                "data/similarity_experiments/similarity_in_domain.csv",
                "8def208df15e88437ced0dce3a73be286f54a2f1d1ff74cb640e2de14723a9a9",
            ),
            (
                "data/similarity_experiments/similarity_in_domain_llm.csv",
                "87bdca4ee5e0a240c1b6a310d43bb5fb69f76c7a97f3402dc35d61b4113cf4d6",
            ),
        ],
    ),
)
