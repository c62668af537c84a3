"""The effects that `generate` offers."""

import pandas as pd

from inductdb.store.stimuli import (
    context,
    diversity,
    inclusion,
    monotonicity,
    negatives,
    similarity,
    tightening,
    typicality,
)

EFFECTS = {
    effect.name: effect
    for effect in (
        typicality.premise_typicality,
        similarity.similarity,
        diversity.diversity_general,
        diversity.diversity_specific,
        inclusion.conclusion_specificity,
        inclusion.inclusion_fallacy,
        typicality.conclusion_typicality,
        monotonicity.monotonicity_general,
        monotonicity.monotonicity_specific,
        monotonicity.nonmonotonicity_general,
        monotonicity.nonmonotonicity_specific,
        monotonicity.nonmonotonicity_in_category,
        tightening.tightening,
        negatives.negative_near,
        negatives.negative_far,
        negatives.negative_distance,
        context.context_nonmonotonicity,
        context.context_categorization,
        typicality.induction_asymmetry,
        similarity.similarity_asymmetry,
        similarity.similarity_context,
    )
}


def list_effects() -> pd.DataFrame:
    """Each `effect` that `generate` offers, its `meaning`, and an example of `high` and `low`."""
    rows = [(name, effect.meaning, effect.high, effect.low) for name, effect in EFFECTS.items()]
    return pd.DataFrame(rows, columns=["effect", "meaning", "high", "low"])
