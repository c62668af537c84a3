"""The test of an effect over arguments, for a model's scores or for published means."""

import pandas as pd

from inductdb.store.analysis import statistics
from inductdb.store.analysis.choices import ROUNDING, pair_differences
from inductdb.store.analysis.contrasts import Contrast
from inductdb.store.analysis.statistics import Figures


def over_arguments(
    contrast: Contrast, values: pd.Series, covariates: list[str], as_published: bool
) -> Figures:
    """An argument that is listed twice counts once, unless the test is to be `as_published`."""
    if values.hasnans:
        contrast, values = contrast.where(values.notna()), values.dropna()
    again = pd.DataFrame({"key": contrast.keys, "high": contrast.high}).duplicated()
    figures = _paired(contrast, values, once=again.any() and not as_published)
    if again.any() and as_published:
        figures["note"] = f"as published, {again.sum():,} repeated arguments count again"
    elif again.any():
        values = values.groupby([contrast.keys, contrast.high]).transform("mean")[~again]
        contrast = contrast.where(~again)
    if contrast.has_two_sides:
        high, low = values[contrast.high], values[~contrast.high]
        figures |= statistics.unpaired(high.to_numpy(), low.to_numpy())
    elif len(values) < 2:
        figures["note"] = "it needs at least 2 choices"
    elif values.abs().max() <= ROUNDING:
        figures["note"] = "no option is preferred"
    else:
        figures |= statistics.one_sample(values.to_numpy(), 0)
    return figures | {"n": len(values)} | _with_covariate(contrast.rows[covariates], values)


def _paired(contrast: Contrast, values: pd.Series, once: bool) -> Figures:
    rows = contrast.rows
    if rows["pair"].isna().all() or not contrast.has_two_sides:
        return {}
    differences = pair_differences(values, rows)
    if once and len(differences):
        signed = contrast.keys.where(contrast.high, -contrast.keys)
        differences = differences.groupby(
            signed.groupby([rows["effect"], rows["pair"]]).sum()[differences.index]
        ).mean()
    test = statistics.one_sample(differences.to_numpy(), values.abs().max())
    return {"pairs": len(differences), "t_paired": test["t"], "p_paired": test["p"]} if test else {}


def _with_covariate(covariates: pd.DataFrame, values: pd.Series) -> Figures:
    for name, column in covariates.items():
        known = column.notna()
        if column.dtype.kind == "f" and statistics.varies(column[known]):
            linear = statistics.correlation(values[known].to_numpy(), column[known].to_numpy())
            return {
                "covariate": name,
                "covariate_r": linear.get("r"),
                "covariate_p": linear.get("p"),
            }
    return {}
