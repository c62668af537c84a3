"""The rows of `effects`, in words."""

import pandas as pd

PEOPLE = "people"
DIFFER = "differ"
OF_PEOPLE = {
    "shown": "show the effect",
    "reversed": "reverse the effect",
    "absent": "show no reliable effect",
}
OF_A_MODEL = {
    "shown": "shows the effect",
    "reversed": "reverses the effect",
    "absent": "shows no effect",
}


def findings(table: pd.DataFrame, by: str | None, compares_levels: pd.Series) -> list[str | None]:
    """A sentence for each test of people, and for each model that has no verdict like theirs."""
    sentences: list[str | None] = []
    theirs: dict[str, str] = {}
    for row, is_comparison in zip(table.to_dict("records"), compares_levels, strict=True):
        where = row["effect"]
        if by:
            where += f", {by} {row[by] if pd.notna(row[by]) else 'unknown'}"
        if pd.isna(verdict := row["verdict"]):
            sentences.append(None)
        elif is_comparison:
            differs = "differs" if verdict == DIFFER else "does not differ reliably"
            sentences.append(f"{where}: the effect in people {differs} ({_statistics(row)}).")
        elif row["model"] == PEOPLE:
            theirs[where] = verdict
            sentences.append(f"{where}: people {OF_PEOPLE[verdict]} ({_statistics(row)}).")
        elif theirs.get(where, verdict) not in (verdict, row["verdict_paired"]):
            model, people = OF_A_MODEL[verdict], OF_PEOPLE[theirs[where]]
            sentences.append(f"{where}: {row['model']} {model}, but people {people}.")
        else:
            sentences.append(None)
    return sentences


def _statistics(row: dict[str, float]) -> str:
    parts = []
    if pd.notna(row["difference"]):
        parts.append(f"difference = {_number(row['difference'])}")
    if pd.notna(row["ci_low"]):
        parts.append(f"95% CI [{_number(row['ci_low'])}, {_number(row['ci_high'])}]")
    if pd.notna(row["F"]):
        parts.append(f"F({row['df_levels']:.0f}, {round(row['df'], 1):g}) = {row['F']:.2f}")
    elif pd.notna(row["df"]):
        parts.append(f"t({round(row['df'], 1):g}) = {row['t']:.2f}")
    parts.append(p_text(row["p"]))
    if p_text(row["p_holm"]) != parts[-1]:
        parts.append(f"Holm's {p_text(row['p_holm'])}")
    return ", ".join(parts)


def _number(value: float) -> str:
    return f"{value:.2f}" if abs(value) >= 0.1 else f"{value:.2g}"


def p_text(p: float) -> str:
    return "p < .001" if p < 0.001 else "p = " + f"{p:.3f}".removeprefix("0")
