"""The views that queries are built on, with the columns that they use. `views.sql` defines them."""

from sqlalchemy import TableClause, column, table

ROW = (
    "entry_id stimulus_set set_version position id option is_choice choice_id argument_id premises "
    "premise_list conclusion property task effect condition pair covariates human human_n"
)


def _view(name: str, columns: str, schema: str = "store") -> TableClause:
    return table(name, *map(column, columns.split()), schema=schema)


NEWEST = _view("newest", "id kind name version digest details owner")
DEFAULTS = _view("defaults", "kind name")
NAMED_MODELS = _view(
    "named_models", "id model model_id kind spec fingerprint sources current owner"
)
NAMED_IMPORTS = _view("named_imports", "entry_id model")
SET_VERSIONS = _view("set_versions", "id name answered")
SET_MODELS = _view(
    "set_models",
    "entry_id model fingerprint current model_id imported_id reads_property compares fitted_on",
)
OPTION_ROWS = _view("option_rows", "entry_id position option preference")
STIMULUS_ROWS = _view("stimulus_rows", ROW)
ROW_SCORES = _view("row_scores", f"{ROW} model model_current fingerprint score reason note")
STUDY_SESSIONS = _view(
    "study_sessions",
    "study participant arm status answers trials started_at minutes median_rt failed_checks flags "
    "excluded",
    schema="public",
)
RESPONSE_HISTORY = _view(
    "response_history",
    "stimulus_set set_version position id participant repeat value option excluded "
    "rt trial scale_low scale_high factors",
    schema="public",
)
