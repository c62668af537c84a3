"""Record what each stored thing reads, and retire the scores that format 0001 got wrong.

A migration must do the same in every later release, so this one imports none of the product.
"""

import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

STORED = ("space", "taxonomy", "embedding", "network", "prompt", "fit")
BUILT_IN = "overlap projection hybrid scm contrast context focus fitted isc-ci nli llm".split()
Spec = tuple[str, dict[str, str]]

# A model was asked for a set if its batches cover all of that version.
SET_LABELS = """
WITH done AS (
    SELECT model_id,
        coalesce(range_agg(targets) FILTER (WHERE work = 'arguments'), '{}') AS arguments,
        coalesce(range_agg(targets) FILTER (WHERE work = 'choices'), '{}') AS choices
    FROM store.batches GROUP BY model_id
)
INSERT INTO store.set_labels
SELECT s.entry_id, l.id, '' FROM store.sets s
JOIN done ON s.arguments <@ done.arguments
    AND (s.options <@ done.arguments OR s.choices <@ done.choices)
JOIN store.labels l USING (model_id)
"""
LACKING = """
UPDATE store.labels SET lacking = ARRAY(
    SELECT kind FROM unnest('{space,taxonomy,network,embedding}'::text[]) kind
    WHERE spec ~ ('[:,]' || kind || '=(,|$)') AND label !~ ('[:,]' || kind || '=')
        -- An embedding that came later has changed none of their numbers.
        AND (kind <> 'embedding' OR 'embedding' NOT IN (SELECT e.kind FROM store.entries e))
)
"""
# An exclusion reached only the version that it was made in, and those that followed it at once.
EXCLUSIONS = """
WITH answers AS (
    SELECT e.name, h.*, last_value(excluded) OVER answer AS latest,
        first_value(e.id) OVER answer AS since,
        excluded AND lag(excluded) OVER answer IS NOT TRUE AS made_here
    FROM store.entries e JOIN store.set_rows r ON r.entry_id = e.id
    JOIN store.set_responses h USING (entry_id, position)
    WHERE e.name IN (SELECT name FROM store.entries WHERE (kind, version) = ('set', 2))
    WINDOW answer AS (
        PARTITION BY e.name, r.id, argument_id, choice_id, participant, repeat ORDER BY e.id
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    )
), people AS (
    SELECT name, participant, max(entry_id) AS made_in FROM (
        SELECT name, participant, entry_id FROM answers GROUP BY 1, 2, 3
        HAVING bool_and(latest) AND bool_or(made_here)
    ) wholly GROUP BY 1, 2
)
UPDATE store.set_responses h SET excluded = NOT h.excluded
FROM answers a LEFT JOIN people USING (name, participant)
WHERE (h.entry_id, h.position, h.participant, h.repeat)
        = (a.entry_id, a.position, a.participant, a.repeat)
    AND h.excluded <> (latest OR coalesce(since <= made_in, false))
"""
NEGATIVE = """
SELECT FROM store.spaces s JOIN store.matrices m ON m.id = s.matrix_id AND m.kind = 'norms'
JOIN store.vectors v USING (matrix_id) WHERE entry_id = :space AND 0 > ANY (vector) LIMIT 1
"""
MISWORDED = """
SELECT a.id FROM store.memberships m, store.arguments a
WHERE m.entry_id = :taxonomy AND m.category IN ('kitchen', 'living', 'music', 'reading')
    AND a.premises || E'\\t' || a.conclusion ~ ('(^|\\t)(all )?' || m.category || 's?($|\\t)')
GROUP BY a.id
"""
# Any name lost an "es" if that made it a known one, so "rates" was scored as "rat".
ENDING_IN_ES = """
SELECT regexp_replace(name, '^all ', '') AS name, array_agg(id) AS ids
FROM store.arguments, string_to_table(premises || E'\\t' || conclusion, E'\\t') name
WHERE name ~ '(?<![sxzo]|[cs]h)es$' GROUP BY 1
"""
# `not cow` was taken for the name of a positive premise.
NEGATED = "SELECT id FROM store.arguments WHERE premises ~ '(^|\\t)not '"
GAVE_A_NUMBER = """
SELECT model_id FROM store.predictions
WHERE argument_id = ANY (CAST(:ids AS bigint[])) AND score IS NOT NULL
UNION SELECT model_id FROM store.choice_predictions JOIN store.choice_lists c ON c.id = choice_id
WHERE arguments && CAST(:ids AS bigint[]) AND score IS NOT NULL
"""
ASK_AGAIN = """
UPDATE store.predictions SET passing = true, reason = 'its negative premise was taken for a name'
WHERE argument_id = ANY (CAST(:ids AS bigint[])) AND score IS NULL
"""
KNOWN_NAMES = """
WITH m AS (SELECT * FROM store.spaces JOIN store.matrices ON id = matrix_id WHERE entry_id = :space)
SELECT item FROM store.vectors JOIN m USING (matrix_id) WHERE kind <> 'verifier'
UNION SELECT regexp_replace(item, ' ?[(].*[)]$', '') FROM store.vectors JOIN m USING (matrix_id)
    WHERE kind <> 'verifier'
UNION SELECT jsonb_array_elements_text(details -> 'words') FROM m
UNION SELECT lower(text) FROM store.item_forms WHERE entry_id = :space
UNION SELECT category FROM store.memberships WHERE entry_id = :taxonomy
UNION SELECT item FROM store.memberships t, m WHERE t.entry_id = :taxonomy AND kind = 'verifier'
"""
HAS_SCORED = """
SELECT FROM store.batches b, unnest(CAST(:ids AS bigint[])) argument WHERE model_id = :model AND (
    work = 'arguments' AND argument <@ targets OR work = 'choices' AND EXISTS (
        SELECT FROM store.choice_lists c WHERE c.id <@ targets AND argument = ANY (c.arguments)
    )
) LIMIT 1
"""


def upgrade() -> None:
    _change_tables()
    for statement in (SET_LABELS, LACKING, EXCLUSIONS):
        _run(statement)
    entries = _Entries()
    orphans = _record_sources(entries)
    _retire_wrong_models(entries, orphans)
    _record_outside_inputs(entries)


def _change_tables() -> None:
    _run(
        """
        ALTER TABLE store.labels ADD lacking text[] NOT NULL DEFAULT '{}',
            ADD inputs jsonb NOT NULL DEFAULT '{}', ADD outdated boolean NOT NULL DEFAULT false;
        ALTER TABLE store.models ADD retired boolean NOT NULL DEFAULT false;
        ALTER TABLE store.models DROP CONSTRAINT models_fingerprint_key;
        CREATE UNIQUE INDEX live_models ON store.models (fingerprint) WHERE NOT retired;
        CREATE TABLE store.entry_sources (
            entry_id int REFERENCES store.entries, source_id int REFERENCES store.entries,
            PRIMARY KEY (entry_id, source_id)
        );
        CREATE TABLE store.set_labels (
            entry_id int REFERENCES store.entries, label_id int REFERENCES store.labels,
            defaults text, PRIMARY KEY (entry_id, label_id, defaults)
        );
        CREATE TABLE store.servers (
            id int GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
            endpoint text NOT NULL, digest text NOT NULL, UNIQUE (endpoint, digest)
        );
        CREATE TABLE store.restores (restored_at timestamptz PRIMARY KEY DEFAULT now());
        ALTER TABLE store.removed_participants ADD may_return boolean NOT NULL DEFAULT false,
            ADD excluded_answers text[] DEFAULT '{}'
        """
    )


def _run(sql: str, **values: object) -> Any:
    return op.get_bind().execute(sa.text(sql), values)


def _parsed(spec: str) -> Spec:
    kind, _, rest = spec.partition(":")
    return kind, dict(part.partition("=")[::2] for part in rest.split(",") if part)


class _Entries:
    def __init__(self) -> None:
        rows = _run("SELECT * FROM store.entries WHERE kind <> 'set' ORDER BY id")
        self.named = {(row.kind, f"{row.name}@{row.version}"): row for row in rows}

    def id(self, kind: str, given: dict[str, str]) -> int | None:
        entry = self.named.get((kind, given.get(kind, "")))
        return entry.id if entry else None

    def expanded(self, spec: str, before: float = math.inf) -> Iterator[Spec]:
        """A spec, and if it is a fit, its parts at any depth."""
        yield (parsed := _parsed(spec))
        fit = self.named.get(("fit", parsed[1].get("fit", "")))
        if fit and fit.id < before:
            for part, _ in fit.details["parts"]:
                yield from self.expanded(part, fit.id)


def _record_sources(entries: _Entries) -> set[int]:
    """Returns the fits that read something which has been removed. Its name may be in use again."""
    orphans: set[int] = set()
    for (kind, _), entry in entries.named.items():
        read = []
        if kind == "network":
            read = [entries.id("space", entry.details["recipe"])]
        if kind == "fit":
            parts = [_parsed(spec)[1] for spec, _ in entry.details["parts"]]
            read = [entries.id(k, given) for given in parts for k in STORED if given.get(k)]
        kept = {source for source in read if source and source < entry.id}
        if set(read) - kept or kept & orphans:
            orphans.add(entry.id)
        for source in kept:
            _run("INSERT INTO store.entry_sources VALUES (:id, :to)", id=entry.id, to=source)
    return orphans


def _record_outside_inputs(entries: _Entries) -> None:
    """No digest was kept of a folder or a plug-in, so all that can be told is if it is touched.

    A plug-in is often installed again for an upgrade, so for it the time starts now.
    """
    times = "extract(epoch FROM created_at)::text AS scored, extract(epoch FROM now())::text AS now"
    for label in _run(f"SELECT id, spec, {times} FROM store.labels").all():
        inputs = {}
        for kind, given in entries.expanded(label.spec):
            if kind not in BUILT_IN:
                inputs[f"untouched-plug-in {kind}"] = label.now
            elif kind in ("nli", "llm") and not {"endpoint", "revision"} & given.keys():
                inputs[f"untouched-folder {given['model']}"] = label.scored
        if inputs:
            change = "UPDATE store.labels SET inputs = CAST(:inputs AS jsonb) WHERE id = :id"
            _run(change, inputs=json.dumps(inputs), id=label.id)


def _retire_wrong_models(entries: _Entries, orphans: set[int]) -> None:
    respondents, asked_by = _discard_bad_replies()
    in_bf16 = set(_run("SELECT model_id FROM store.batches WHERE precision = 'bf16'").scalars())
    chose = "SELECT model_id FROM store.batches WHERE work = 'choices' AND state = 'done'"
    with_choices = set(_run(chose).scalars())
    ending_in_es = _run(ENDING_IN_ES).all()
    negated = _run(NEGATED).scalars().all()
    misled = set(_run(GAVE_A_NUMBER, ids=negated).scalars()) if negated else set()
    if negated:
        _run(ASK_AGAIN, ids=negated)
    for model, spec in _run("SELECT DISTINCT model_id, spec FROM store.labels").all():
        specs = list(entries.expanded(spec))
        # The draws of the accumulators went by the order of a choice's options.
        raced = specs[0][1].get("choice") == "accumulators" and model in with_choices
        wrong = raced or model in asked_by or model in misled
        for depth, (kind, given) in enumerate(specs):
            compares = given.get("choice") == "accumulators" or given.get("answer") == "choice"
            wrong |= (depth > 0 and compares) or entries.id("fit", given) in orphans
            read = {key: entries.id(key, given) for key in ("space", "taxonomy")}
            wrong |= _has_scored(model, _misread(ending_in_es, read))
            if kind in ("context", "focus"):
                wrong |= bool(_run(NEGATIVE, space=read["space"]).rowcount)
            if kind in ("nli", "llm"):
                misworded = _run(MISWORDED, taxonomy=read["taxonomy"]).scalars()
                wrong |= _has_scored(model, list(misworded))
            if kind == "llm":
                remote = "endpoint" in given
                wrong |= _respondent(given) in respondents if remote else model in in_bf16
        if wrong:
            _run("UPDATE store.models SET retired = true WHERE id = :id", id=model)
        if len(specs) > 1 and any(_reads_property(*part) for part in specs):
            _run("UPDATE store.models SET reads_property = true WHERE id = :id", id=model)
    _run(
        "UPDATE store.batches SET state = 'withdrawn' WHERE state IN ('pending', 'running')"
        " AND model_id IN (SELECT id FROM store.models WHERE retired)"
    )


def _has_scored(model: int, arguments: list[int]) -> bool:
    return bool(arguments and _run(HAS_SCORED, ids=arguments, model=model).rowcount)


def _misread(ending_in_es: Sequence[Any], read: dict[str, int | None]) -> list[int]:
    """The arguments with a name that this space and taxonomy took for another word."""
    known = set(_run(KNOWN_NAMES, **read).scalars()) if ending_in_es else set()
    return [
        argument
        for name, ids in ending_in_es
        if name[:-2] in known and known.isdisjoint([name, name[:-1]])
        for argument in ids
    ]


def _reads_property(kind: str, given: dict[str, str]) -> bool:
    weighs = kind in ("overlap", "projection", "hybrid") and given.get("weights") != "none"
    return weighs or kind in ("nli", "llm")


def _respondent(given: dict[str, str]) -> str:
    weights = f"{given['model']} at {given['endpoint']} {given.get('revision', '')}"
    parts = [weights, given.get("answer", "yes-no"), 1]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _discard_bad_replies() -> tuple[set[str], set[int]]:
    """Keep non-answers, and what a local model may have said in bf16, from being used again.

    Returns who gave the non-answers, and the models whose batches asked for them.
    """
    replies = _run(
        "SELECT r.id, fingerprint, reply, model_id, precision FROM store.llm_replies r"
        " LEFT JOIN store.batches b ON b.id = batch_id WHERE readable"
    )
    bad, respondents, models = [], set(), set()
    for row in replies:
        reply = json.loads(row.reply)
        local = "choices" not in reply
        silent = sum(reply.values()) < 0.01 if local else _is_no_answer(reply["choices"][0])
        if silent:
            respondents.add(row.fingerprint)
            models.add(row.model_id)
        if silent or (local and row.precision != "fp32"):
            bad.append(row.id)
    _run("UPDATE store.llm_replies SET readable = false WHERE id = ANY (:bad)", bad=bad)
    return respondents, models


def _is_no_answer(choice: dict[str, Any]) -> bool:
    try:
        tokens = choice["logprobs"]["content"][0]["top_logprobs"]
        found = sorted((math.exp(token["logprob"]), token["token"].strip()) for token in tokens)
        likeliest = found[-1][1]
    except LookupError, TypeError:  # A rating, which was read from its text.
        return False
    for answers in (("yes", "Yes", "YES", "no", "No", "NO"), ("A", "B", "C")):
        if likeliest in answers:
            return sum(p for p, text in found if text in answers) < 0.5
    return not likeliest[:1].isdigit()
