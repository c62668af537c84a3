"""What a language model is asked: the built-in templates, and what makes a text one."""

from string import Template

PLACEHOLDERS = {"premises", "conclusion", "argument", "options"}
# For each kind of answer, the template for induction and the one for similarity.
TEMPLATES = {
    "yes-no": (
        'We know that $premises. Does this mean that $conclusion? Please answer "Yes" or "No."',
        'Is this true? $argument Please answer "Yes" or "No."',
    ),
    "rating": (
        "Suppose that $premises. From 0 to 100, how likely is it that $conclusion? "
        "Answer with a number alone.",
        "From 0 to 100, how true is this? $argument Answer with a number alone.",
    ),
    "choice": (
        "Which argument is the strongest?\n$options\nAnswer with its letter alone.",
        "Which statement is the most apt?\n$options\nAnswer with its letter alone.",
    ),
}


def placeholders(template: str) -> set[str]:
    return set(Template(template).get_identifiers())


def is_template(text: str) -> bool:
    used = placeholders(text)
    return Template(text).is_valid() and bool(used) and used <= PLACEHOLDERS
