"""Bhatia's two workbooks: seven sets of ratings, fourteen effects, and his predictions."""

import json
from collections.abc import Iterator

import pandas as pd
from python_calamine import CalamineWorkbook

from inductdb.store.datasets.dataset import Dataset, Loader, pair_up
from inductdb.store.datasets.download import on_github
from inductdb.store.entities.summary import Summary
from inductdb.store.language.names import fold

MODELS = [
    "Feature Overlap",
    "Feature Overlap - Logit",
    "DeBERTa - MNLI",
    "BART - MNLI",
    "RoBERTa - MNLI",
    "GPT3 - DaVinci",
    "GPT3 - Babbage",
]
ARGUMENT = {f"PREMISE CATEGORY {n}": f"premise {n}" for n in (1, 2, 3, 4)} | {
    "CONCLUSION CATEGORY": "conclusion",
    "PROPERTY": "property",
}
# Each sheet's effect, and the columns that the two rows of a pair share.
EFFECTS = {
    "Premise Typicality": ("premise-typicality", []),
    "Premise Similarity": ("similarity", []),
    "Premise Diversity General": ("diversity-general", []),
    "Premise Diversity Specific": ("diversity-specific", []),
    "Conclusion Specificity": ("conclusion-specificity", ["premise 1"]),
    "Inclusion Fallacy": ("inclusion-fallacy", ["premise 1"]),
    "Inclusion Fallacy Sloman": ("inclusion-fallacy-sloman", ["source", "number"]),
    "Monotonicity General": ("monotonicity-general", ["premise 1", "conclusion"]),
    "Monotonicity Specific": ("monotonicity-specific", []),
    "Non-Monotonicity General": ("nonmonotonicity-general", ["premise 1", "conclusion"]),
    "Non-Monotonicity Specific": ("nonmonotonicity-specific", ["premise 1", "conclusion"]),
    "Conclusion Typicality": ("conclusion-typicality", []),
    "Property Type": ("property-type", []),
    "Property Relevance": ("property-relevance", []),
}
COVARIATES = ["typicality", "similarity", "premise similarity", "property type", "match"]


def _sheets(source: Loader, file: str) -> dict[str, pd.DataFrame]:
    workbook = CalamineWorkbook.from_path(source.files.path(file))
    grids = {
        title: workbook.get_sheet_by_name(title, load_merged_cells=False).to_python()
        for title in workbook.sheet_names
    }
    book = {title: pd.DataFrame(rows[1:], columns=rows[0]) for title, rows in grids.items()}
    own = ARGUMENT | {"DATA": "rating", "EFFECT": "variant"} | {model: model for model in MODELS}
    return {
        title: sheet.mask(sheet == -99).rename(columns=lambda c: own.get(c, c.lower()))
        for title, sheet in book.items()
    }


def _load(source: Loader) -> Iterator[Summary]:
    columns = list(ARGUMENT.values())
    sheets = _sheets(source, "data - predictive accuracy.xlsx")
    rated = pd.concat(sheet.assign(Dataset=title[6:]) for title, sheet in sheets.items())
    rows = rated[[*columns, "rating", "Dataset"]]
    yield from source.stimuli("bhatia2023-ratings", rows, rated[MODELS], by="Dataset")

    sheets = _sheets(source, "data - empirical regularities.xlsx")
    examples = sheets.pop("Osherson Predictions")
    rows = examples[[*columns, "rating"]].assign(
        effect=examples["name"],
        pair=examples["source detail"].str[:-1],
        group=examples["source detail"].str[-1].map({"a": "high", "b": "low"}),
    )
    yield from source.stimuli("bhatia2023-osherson", rows, examples[MODELS])

    _label_properties(source, sheets["Property Type"])
    sloman = sheets["Inclusion Fallacy Sloman"]
    sloman["number"] = sloman["source 2"].str[:-1]
    for title, (effect, shared) in EFFECTS.items():
        sheet = sheets[title]
        sheet["effect"], sheet["group"] = effect, sheet["group"].str.lower()
        sheet["pair"] = pair_up(sheet, shared) if shared else None
    effects = pd.concat(sheets.values())
    rows = effects[[*columns, "effect", "group", "pair", "rating", *COVARIATES]]
    yield from source.stimuli("bhatia2023-effects", rows, effects[MODELS], by="effect")


def _label_properties(source: Loader, sheet: pd.DataFrame) -> None:
    """Say whether each property, and each pair of animals, is anatomical or behavioural."""
    kinds = json.loads(source.files.path("property_types.json").read_text(encoding="utf-8"))
    sheet["property type"] = sheet["property"].map(fold).map({fold(p): kinds[p] for p in kinds})
    matches = source.files.csv("concept_matches.csv").set_index(["premise", "conclusion"])["match"]
    pairs = pd.MultiIndex.from_frame(sheet[["premise 1", "conclusion"]].map(fold))
    sheet["match"] = matches.reindex(pairs).to_numpy()


BHATIA = Dataset(
    name="bhatia2023",
    holds="Seven sets of ratings, stimuli for fourteen effects, and seven models' predictions",
    citation="Bhatia (2023), Psychological Review; osf.io/gebqv, in the copy kept by Misra",
    terms="None stated",
    load=_load,
    downloads=on_github(
        "kanishkamisra/inductive-reasoning-phenomena",
        "0794a8174a88f9db97d09f76ba2fd67d9db980bb",
        [
            (
                "data/raw/data - predictive accuracy.xlsx",
                "c7c346a62cd04a6e6b2978c18adaf65152977d7ab893f5737b110dee08818ef5",
            ),
            (
                "data/raw/data - empirical regularities.xlsx",
                "e0109417e1ee2009c9fb6f1de64f9fdb2e4fb6619eeebbcd8da64896334832aa",
            ),
            (
                "data/concept_matches.csv",
                "b961084175d468f89e139d35f5a18efd0f047fee17c8b8d58aa33af8137cf017",
            ),
            (
                "data/property_types.json",
                "fa3178ac610413ce0088a045e16ed96af087236dfcdf7b38c9cca63b25f9133f",
            ),
        ],
    ),
)
