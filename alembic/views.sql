-- The views. `db upgrade` applies this file after the migrations.
--
-- Lookups are lateral subqueries fenced with OFFSET 0, so that they stay index probes whatever
-- the planner believes of a table that has just grown by millions of rows. A set's rows are
-- asked for in order, or beside one huge set it would read them all to find a small one's.

CREATE OR REPLACE VIEW store.newest AS
SELECT * FROM store.entries e
WHERE NOT EXISTS (
    SELECT FROM store.entries later
    WHERE (later.kind, later.name) = (e.kind, e.name) AND later.version > e.version
);

CREATE OR REPLACE VIEW store.defaults AS
SELECT DISTINCT ON (e.kind) e.kind, e.name
FROM store.entries e LEFT JOIN store.chosen_defaults c USING (kind, name)
WHERE e.kind IN ('space', 'taxonomy', 'embedding', 'network')
ORDER BY e.kind, c.name IS NULL, e.id;

CREATE OR REPLACE VIEW store.unsaid AS
SELECT ARRAY(
    SELECT kind || '=' || name FROM store.defaults WHERE kind IN ('taxonomy', 'embedding')
) AS parts;

-- It reads no table, so that a grant on a view which calls it is enough.
CREATE OR REPLACE FUNCTION store.without_parts(label text, parts text[]) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT split_part(label, ':', 1) || coalesce(':' || string_agg(part, ',' ORDER BY n), '')
    FROM string_to_table(substring(label FROM ':(.*)'), ',') WITH ORDINALITY AS p (part, n)
    WHERE part <> ALL (parts)
$$;

-- A label as users see it: without the taxonomy and embedding that are the store's defaults.
CREATE OR REPLACE FUNCTION store.short_label(label text) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT store.without_parts(label, (TABLE store.unsaid)) $$;

-- Only a label's newest meaning can be current, so an older one never comes back. A client sets
-- `inductdb.outdated` to the labels whose files or servers have changed on its machine.
CREATE OR REPLACE VIEW store.named_models AS
SELECT DISTINCT ON (model, model_id) *
FROM (
    SELECT *, id = max(id) OVER (PARTITION BY model) AND fresh AS current
    FROM (
        SELECT l.id, store.without_parts(l.label, (TABLE store.unsaid)) AS model,
            l.model_id, l.spec, l.sources,
            m.fingerprint, m.kind, m.reads_property, m.compares, m.fitted_on, l.owner, l.created_at,
            NOT (m.retired OR l.outdated)
            AND l.id <> ALL (
                coalesce(nullif(current_setting('inductdb.outdated', true), ''), '{}')::int[]
            )
            AND NOT l.lacking && ARRAY(SELECT kind FROM store.defaults)
            AND l.sources <@ ARRAY(
                SELECT id FROM store.newest WHERE id = ANY (l.sources)
                UNION ALL SELECT id FROM store.entries WHERE id = ANY (l.pinned)
            ) AS fresh
        FROM store.labels l JOIN store.models m ON m.id = l.model_id
    ) labelled
) ranked
ORDER BY model, model_id, current DESC, id DESC;

CREATE OR REPLACE VIEW store.named_imports AS
SELECT id, entry_id, 'imported:' || name AS model, digest AS fingerprint,
    id = max(id) OVER (PARTITION BY entry_id, name) AS current
FROM store.imported_models;

CREATE OR REPLACE VIEW store.set_versions AS
SELECT e.id, e.name, e.version, e.id IN (SELECT id FROM store.newest) AS newest,
    NOT isempty(s.arguments) AS has_arguments, NOT isempty(s.choices) AS has_choices,
    (SELECT true FROM store.set_responses WHERE entry_id = e.id ORDER BY position LIMIT 1)
        AS answered,
    (SELECT min(scale_low) < max(scale_low) OR min(scale_high) < max(scale_high)
        FROM store.cells c WHERE set_name = e.name AND (
            isempty(s.choices) OR c.id IN (  -- Those of graded comparisons do not count.
                SELECT cell FROM store.set_rows JOIN store.set_responses USING (entry_id, position)
                WHERE NOT isempty(s.arguments) AND entry_id = e.id AND choice_id IS NULL
                    AND NOT excluded
            )
        )) AS several_scales
FROM store.entries e JOIN store.sets s ON s.entry_id = e.id
OFFSET 0;

-- Ratings on several scales are compared on one from 0 to 100.
CREATE OR REPLACE FUNCTION store.percent(value float8, low float8, high float8) RETURNS float8
LANGUAGE sql IMMUTABLE AS $$ SELECT 100 * (value - low) / (high - low) $$;

-- The rows that hold one argument, in every version of every set.
CREATE OR REPLACE VIEW store.argument_rows AS
SELECT e.id AS entry_id, e.name AS stimulus_set, e.version AS set_version, e.newest,
    r.position, r.id, r.argument_id, replace(a.premises, E'\t', ', ') AS premises, a.conclusion,
    nullif(a.property, '') AS property, a.task, r.effect, r.condition, r.pair,
    coalesce(r.covariates, '{}') AS covariates,
    coalesce(h.mean, r.rating) AS human, coalesce(nullif(h.n, 0), r.raters) AS human_n,
    string_to_array(a.premises, E'\t') AS premise_list
FROM store.set_versions e
CROSS JOIN LATERAL (
    SELECT * FROM store.set_rows
    WHERE e.has_arguments AND entry_id = e.id AND argument_id IS NOT NULL
    ORDER BY position OFFSET 0
) r
LEFT JOIN LATERAL (
    -- As an aggregate it has one row, so a query that reads none of it skips the lookup.
    SELECT min(task) AS task, min(premises) AS premises, min(conclusion) AS conclusion,
        min(property) AS property
    FROM store.arguments WHERE id = r.argument_id
) a ON true
LEFT JOIN LATERAL (
    SELECT avg(value) AS mean, count(value) AS n FROM (
        SELECT CASE WHEN e.several_scales THEN (
            SELECT store.percent(value, scale_low, scale_high) FROM store.cells c
            WHERE (c.set_name, c.id) = (e.name, cell)
        ) ELSE value END AS value
        FROM store.set_responses
        WHERE e.answered AND (entry_id, position) = (e.id, r.position) AND NOT excluded
    ) answers
) h ON true;

-- The options of the rows that hold a choice. `human` is the share of people who chose the option.
-- An answer with a scale is a graded comparison, which runs from option 1 to option 2.
CREATE OR REPLACE VIEW store.option_rows AS
SELECT e.id AS entry_id, e.name AS stimulus_set, e.version AS set_version, e.newest,
    r.position, r.id, r.choice_id, o.option::int, o.argument_id,
    replace(a.premises, E'\t', ', ') AS premises, a.conclusion,
    nullif(a.property, '') AS property, a.task, r.effect, r.condition, r.pair,
    coalesce(r.covariates, '{}') AS covariates,
    coalesce(h.votes / nullif(h.n, 0), r.votes[o.option] / nullif(v.n, 0)) AS human,
    coalesce(nullif(h.n, 0), v.n::bigint) AS human_n,
    string_to_array(a.premises, E'\t') AS premise_list,
    CASE o.option WHEN 1 THEN 1 - g.second WHEN 2 THEN g.second END AS preference
FROM store.set_versions e
CROSS JOIN LATERAL (
    SELECT * FROM store.set_rows
    WHERE e.has_choices AND entry_id = e.id AND choice_id IS NOT NULL
    ORDER BY position OFFSET 0
) r
CROSS JOIN LATERAL (SELECT arguments FROM store.choice_lists WHERE id = r.choice_id OFFSET 0) c
CROSS JOIN LATERAL unnest(c.arguments) WITH ORDINALITY AS o (argument_id, option)
LEFT JOIN LATERAL (SELECT * FROM store.arguments WHERE id = o.argument_id OFFSET 0) a ON true
-- Format 0001 stored any votes. Those that cannot be a count for each option are no human data.
LEFT JOIN LATERAL (
    SELECT sum(votes) AS n FROM unnest(r.votes) WITH ORDINALITY AS v (votes, option)
    HAVING min(votes) >= 0 AND count(*) >= cardinality(c.arguments)
        AND bool_and(votes = 0 OR v.option <= cardinality(c.arguments))
) v ON true
LEFT JOIN LATERAL (
    SELECT (count(*) FILTER (WHERE option = o.option))::float8 AS votes, count(*) AS n
    FROM store.set_responses
    WHERE e.answered AND (entry_id, position) = (e.id, r.position) AND option > 0 AND NOT excluded
) h ON true
LEFT JOIN LATERAL (
    SELECT CASE
        WHEN count(scale_low) > 0
            THEN avg(coalesce(store.percent(value, scale_low, scale_high) / 100, (option - 1)::float8))
        WHEN count(*) = 0 AND cardinality(c.arguments) = 2
            AND r.covariates @? 'strict $ ? (@."graded low" < @."graded high" + 0)'
            THEN store.percent(r.rating, (r.covariates -> 'graded low')::float8,
                (r.covariates -> 'graded high')::float8) / 100
    END AS second
    FROM store.set_responses LEFT JOIN store.cells k ON (k.set_name, k.id) = (e.name, cell)
    WHERE e.answered AND (entry_id, position) = (e.id, r.position) AND NOT excluded
) g ON true;

-- Each model that may have scored a set version: the computed ones, and those imported for it.
CREATE OR REPLACE VIEW store.set_models AS
SELECT s.entry_id, m.model, m.fingerprint, m.current, m.model_id, NULL::int AS imported_id,
    m.reads_property, m.compares, m.fitted_on
FROM store.sets s CROSS JOIN store.named_models m
UNION ALL
SELECT entry_id, model, fingerprint, current, NULL, id, true, true, '{}' FROM store.named_imports;

-- Every argument of every set. Outside a choice, its option is 0.
CREATE OR REPLACE VIEW store.stimulus_rows AS
SELECT entry_id, stimulus_set, set_version, newest, position, id, false AS is_choice,
    NULL::bigint AS choice_id, 0 AS option, argument_id, premises, premise_list, conclusion, property,
    task, effect, condition, pair, covariates, human, human_n
FROM store.argument_rows
UNION ALL
SELECT entry_id, stimulus_set, set_version, newest, position, id, true,
    choice_id, option, argument_id, premises, premise_list, conclusion, property,
    task, effect, condition, pair, covariates, human, human_n
FROM store.option_rows;

-- The one join of scores to rows. Unless a model compares options, it scores each as an argument.
CREATE OR REPLACE VIEW store.row_scores AS
SELECT r.*, m.model, m.fingerprint, m.imported_id IS NOT NULL AS imported,
    m.current AS model_current, r.newest AND m.current AS current, p.score, p.reason, p.batch_id,
    CASE WHEN r.property IS NOT NULL AND NOT m.reads_property THEN :'blank_note' END AS note
FROM store.stimulus_rows r
JOIN store.set_models m USING (entry_id)
CROSS JOIN LATERAL (
    SELECT score, reason, batch_id FROM store.predictions
    WHERE m.model_id IS NOT NULL AND NOT (r.is_choice AND m.compares)
        AND (model_id, argument_id) = (m.model_id, r.argument_id)
    UNION ALL
    SELECT score, reason, batch_id FROM store.choice_predictions
    WHERE r.is_choice AND (model_id, choice_id, option) = (m.model_id, r.choice_id, r.option)
    UNION ALL
    SELECT score, NULL, NULL FROM store.imported_scores
    WHERE m.imported_id IS NOT NULL
        AND (imported_id, position, option) = (m.imported_id, r.position, r.option)
    LIMIT 1  -- There is only one, and this stops the search at it.
) p;

CREATE OR REPLACE VIEW public.score_history AS
SELECT stimulus_set, position, id, premises, conclusion, property, effect, condition, pair,
    covariates, human, model, fingerprint, score, reason, note, imported, task, human_n,
    premise_list, batch_id, set_version, model_current, current
FROM store.row_scores WHERE NOT is_choice;

CREATE OR REPLACE VIEW public.choice_history AS
SELECT stimulus_set, position, id, option, premises, conclusion, property, effect, condition, pair,
    covariates, human, model, fingerprint, score, reason, note, imported, task, human_n,
    premise_list, batch_id, set_version, model_current, current
FROM store.row_scores WHERE is_choice;

CREATE OR REPLACE VIEW public.scores AS
SELECT stimulus_set, position, id, premises, conclusion, property, effect, condition, pair,
    covariates, human, model, fingerprint, score, reason, note, imported, task, human_n,
    premise_list, batch_id
FROM public.score_history WHERE current;

CREATE OR REPLACE VIEW public.choices AS
SELECT stimulus_set, position, id, option, premises, conclusion, property, effect, condition, pair,
    covariates, human, model, fingerprint, score, reason, note, imported, task, human_n,
    premise_list, batch_id
FROM public.choice_history WHERE current;

CREATE OR REPLACE VIEW public.options AS
SELECT stimulus_set, position, id, option, premises, conclusion, property, effect, condition, pair,
    covariates, human, task, human_n, premise_list, preference
FROM store.option_rows WHERE newest;

CREATE OR REPLACE VIEW public.stimuli AS
SELECT stimulus_set, position, id, premises, conclusion, property, effect, condition, pair,
    covariates, human, task, human_n, premise_list, 1 AS options
FROM store.argument_rows WHERE newest
UNION ALL
SELECT stimulus_set, position, id, string_agg(premises, ' | ' ORDER BY option),
    string_agg(conclusion, ' | ' ORDER BY option), min(property), effect, condition, pair,
    covariates, NULL, min(task), max(human_n), NULL, count(*)::int
FROM public.options
GROUP BY stimulus_set, position, id, effect, condition, pair, covariates;

CREATE OR REPLACE VIEW public.response_history AS
SELECT e.name AS stimulus_set, r.position, r.id,
    'p' || lpad(to_hex(h.participant), 16, '0') AS participant, h.value,
    nullif(h.option, 0) AS option, h.repeat, h.excluded,
    e.version AS set_version, e.newest AS current,
    coalesce(c.factors, '{}') AS factors, nullif(h.rt, 'NaN') AS rt, nullif(h.trial, -1) AS trial,
    c.scale_low, c.scale_high,
    CASE WHEN e.several_scales AND r.choice_id IS NULL
        THEN store.percent(h.value, c.scale_low, c.scale_high) ELSE h.value END AS rescaled
FROM store.set_versions e
CROSS JOIN LATERAL (
    SELECT * FROM store.set_rows WHERE e.answered AND entry_id = e.id ORDER BY position OFFSET 0
) r
CROSS JOIN LATERAL (
    SELECT * FROM store.set_responses WHERE (entry_id, position) = (e.id, r.position) OFFSET 0
) h
LEFT JOIN store.cells c ON (c.set_name, c.id) = (e.name, h.cell);

CREATE OR REPLACE VIEW public.responses AS
SELECT stimulus_set, position, id, participant, value, option, repeat,
    factors, rt, trial, scale_low, scale_high, rescaled
FROM public.response_history WHERE current AND NOT excluded;

CREATE OR REPLACE VIEW public.response_scores AS
SELECT h.stimulus_set, h.position, h.id, h.participant, h.repeat, h.factors, h.rt, h.trial,
    s.effect, s.condition, s.pair, nullif(s.option, 0) AS option,
    CASE WHEN s.is_choice THEN (h.option = s.option)::int ELSE h.rescaled END AS response,
    s.model, s.score
FROM public.responses h JOIN store.row_scores s USING (stimulus_set, position) WHERE s.current;

CREATE OR REPLACE VIEW store.session_states AS
SELECT s.*, t.checks, t.allowed_failures, t.sets, CASE
    WHEN finished THEN 'finished'
    WHEN seen_at <= now() - timeout THEN 'timed out'
    WHEN gone OR state = 'closed' THEN 'left'
    ELSE 'active'
END AS status
FROM store.sessions s JOIN store.studies t ON name = study;

CREATE OR REPLACE VIEW public.study_sessions AS
SELECT study, 'p' || lpad(to_hex(participant), 16, '0') AS participant, factors ->> 'arm' AS arm,
    status, a.answers, cardinality(dealt) - checks AS trials, started_at,
    extract(epoch FROM seen_at - started_at)::float8 / 60 AS minutes, a.median_rt, failed_checks,
    nullif(concat_ws(', ',
        CASE WHEN failed_checks > 0 THEN 'failed check' END,
        CASE WHEN a.answers >= 3 AND a.median_rt < 1000 THEN 'fast' END,
        CASE WHEN a.identical THEN 'identical' END
    ), '') AS flags,
    coalesce(a.excluded, s.excluded) AS excluded
FROM store.session_states s
LEFT JOIN LATERAL (
    SELECT count(*)::int AS answers, bool_and(excluded) AS excluded,
        percentile_cont(0.5) WITHIN GROUP (ORDER BY rt) AS median_rt,
        count(rating) >= 5 AND min(rating) = max(rating)
            OR count(place) >= 8 AND min(place) = max(place) AS identical
    FROM unnest(answered) n CROSS JOIN LATERAL (
        SELECT h.excluded, h.rt, CASE WHEN r.options = 0 THEN h.value END AS rating,
            CASE WHEN r.options > 0 THEN (  -- Where on the screen the answer was.
                SELECT CASE
                    WHEN c.scale_low IS NULL THEN strpos(c.factors ->> 'option_order', chr(64 + h.option))
                    WHEN c.factors ->> 'option_order' = 'AB' THEN h.value
                    ELSE c.scale_low + c.scale_high - h.value
                END FROM store.cells c
                JOIN store.entries e ON e.name = c.set_name WHERE (e.id, c.id) = (h.entry_id, h.cell)
            ) END AS place
        FROM store.study_rows r JOIN store.set_responses h USING (entry_id, position)
        WHERE (r.study, r.number, h.participant, h.repeat) = (s.study, n, s.participant, 0) OFFSET 0
    ) given
) a ON true;

CREATE OR REPLACE VIEW public.participants AS
SELECT e.name AS stimulus_set, 'p' || lpad(to_hex(p.participant), 16, '0') AS participant,
    coalesce(f.factors, '{}') AS factors, p.excluded,
    CASE
        WHEN p.excluded AND p.participant IN (
            SELECT participant FROM store.session_states WHERE failed_checks > allowed_failures
        ) THEN 'failed an attention check'
        WHEN p.excluded THEN 'all of their answers are marked as excluded'
    END AS reason, p.answers
FROM store.set_versions e
CROSS JOIN LATERAL (
    SELECT participant, bool_and(excluded) AS excluded, count(*) AS answers,
        array_agg(DISTINCT cell) AS cells
    FROM store.set_responses WHERE e.answered AND entry_id = e.id GROUP BY participant
) p
LEFT JOIN LATERAL (
    SELECT jsonb_object_agg(name, level) AS factors FROM (
        SELECT name, min(level) AS level FROM store.cells c, jsonb_each_text(factors) l (name, level)
        WHERE c.set_name = e.name AND c.id = ANY (p.cells)
        GROUP BY name HAVING min(level) = max(level)
    ) constant
) f ON true
WHERE e.newest;

CREATE OR REPLACE VIEW public.item_features AS
SELECT e.name AS space, v.item, f.feature,
    CASE WHEN m.kind = 'verifier' THEN 1 / (1 + exp(-f.value)) ELSE f.value::text::float8 END
        AS value,
    CASE WHEN m.kind = 'verifier' THEN f.value END AS logit
FROM store.newest e
JOIN store.spaces s ON s.entry_id = e.id
JOIN store.matrices m ON m.id = s.matrix_id
JOIN store.vectors v ON v.matrix_id = m.id
CROSS JOIN LATERAL unnest(m.features, v.vector) AS f (feature, value)
WHERE f.value <> 'NaN';

CREATE OR REPLACE VIEW public.categories AS
SELECT e.name AS taxonomy, m.item, m.category, m.typicality
FROM store.newest e JOIN store.memberships m ON m.entry_id = e.id;

CREATE OR REPLACE VIEW public.aliases AS
SELECT e.name AS space, f.item, f.form, f.text
FROM store.newest e JOIN store.item_forms f ON f.entry_id = e.id;

CREATE OR REPLACE VIEW public.replies AS
SELECT fingerprint, prompt, reply, readable, created_at FROM store.llm_replies;

COMMENT ON VIEW public.stimuli IS
    'One row for each row of the newest version of each set. A choice joins its options with |.';
COMMENT ON VIEW public.scores IS
    'One row for each stimulus row and current model: a score, or the reason for having none.';
COMMENT ON VIEW public.score_history IS 'As scores, for every version of every set and model.';
COMMENT ON VIEW public.options IS
    'One row for each option of a choice, from 1. human is the share of people who chose it, '
    'and preference their mean graded comparison, from 0 (the other option) to 1 (this one).';
COMMENT ON VIEW public.choices IS 'As scores, for each option of a choice.';
COMMENT ON VIEW public.choice_history IS 'As choices, for every version of every set and model.';
COMMENT ON VIEW public.responses IS
    'One row for each human response that is not excluded. participant is a pseudonym.';
COMMENT ON VIEW public.response_history IS
    'As responses, with the excluded ones and every version of every set.';
COMMENT ON VIEW public.response_scores IS
    'One row for each response and model, and in a choice for each option, where response is 1 or 0.';
COMMENT ON VIEW public.participants IS
    'One row for each participant of a set, with the factors that are the same in all their answers.';
COMMENT ON VIEW public.study_sessions IS
    'One row for each person who started a study: their arm, how far they got, and their flags.';
COMMENT ON VIEW public.item_features IS
    'One row for each space, item and feature. A verifier''s value is a probability.';
COMMENT ON VIEW public.categories IS
    'One row for each direct member of a category. A higher typicality is more typical.';
COMMENT ON VIEW public.aliases IS 'The aliases, plurals and display forms of each space''s items.';
COMMENT ON VIEW public.replies IS 'What language models answered, as they sent it.';
