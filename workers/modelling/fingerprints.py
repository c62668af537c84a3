"""A model's fingerprint: the key under which the whole lab shares its predictions."""

from inductdb.store.entities.catalogue import digest_of
from inductdb.workers.modelling.model import Model

EVERY_KIND = "direction choice space taxonomy"
FIRST_PARAMETERS = {
    "overlap": "values weights embedding",
    "projection": "values weights embedding",
    "hybrid": "values weights embedding k",
    "scm": "values alpha",
    "contrast": "theta alpha beta",
    "context": "gamma",
    "focus": "gamma order mix",
    "fitted": "fit",
    "isc-ci": "network",
    "nli": "model revision",
    "llm": "model revision endpoint answer prompt",
}
"""The parameters of format 0001, which count even at their defaults. Never add to these."""


def fingerprint(kind: str, model: Model) -> str:
    """Covers the kind, its version, its identity and a plug-in's code.

    A later parameter counts only away from its default, so adding one makes no prediction stale.
    Its default must therefore give the scores of before. To change a default, raise `version`.
    """
    first = f"{EVERY_KIND} {FIRST_PARAMETERS.get(kind, '')}".split()
    identity = model.identity()
    for name, field in type(model).model_fields.items():
        if name not in first and name in identity and identity[name] == field.default:
            del identity[name]
    if code := model.own_code():
        identity["source code"] = code
    return digest_of(kind, model.version, identity)
