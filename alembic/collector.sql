-- All that the collector's login can do. `db upgrade` applies this file after the guards.
--
-- The collector faces the internet, so it has no right to any table or view. It calls these
-- functions, which run as the store's owner and trust none of their arguments. Each takes a `link`,
-- which is the unguessable part of a study's address. A `visitor` is the SHA-256 of a participant's
-- id, and becomes a pseudonym under a secret that the collector cannot read.

CREATE OR REPLACE FUNCTION store.pseudonym(secret bytea, visitor bytea) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT ('x' || left(encode(sha256(secret || visitor), 'hex'), 16))::bit(64)::bigint
$$;

-- While a study is closing, those who are under way may finish.
CREATE OR REPLACE FUNCTION store.goes_on(state text, timeout interval, seen_at timestamptz)
RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT state = 'open' OR state = 'closing' AND seen_at > now() - timeout
$$;

CREATE OR REPLACE FUNCTION store.on_prolific(ending jsonb) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT (ending ->> 'redirect' ~ '^https://(\w+\.)?prolific\.') IS TRUE $$;

-- Why a study takes nobody new, if it does not. Prolific counts places itself, and knows of a
-- dropout before we do.
CREATE OR REPLACE FUNCTION store.no_entry(of_study text) RETURNS text LANGUAGE sql AS $$
    SELECT CASE
        WHEN state <> 'open' THEN 'closed'
        WHEN finished >= target OR started >= :most_sessions THEN 'full'
        WHEN finished + active >= target AND NOT store.on_prolific(ending) THEN 'busy'
    END
    FROM store.studies, LATERAL (
        SELECT count(*) AS started, count(*) FILTER (WHERE finished) AS finished,
            count(*) FILTER (WHERE status = 'active') AS active
        FROM store.session_states WHERE study = name
    ) so_far
    WHERE name = of_study
$$;

-- What the page needs to show one arm's version of some rows.
CREATE OR REPLACE FUNCTION store.trials(of_study text, arm int, numbers int[]) RETURNS jsonb
LANGUAGE sql AS $$
    SELECT jsonb_build_object(
        'instructions', arms -> arm -> 'instructions', 'checks', checks,
        'scale', ARRAY[scale_low, scale_high],
        'rows', ARRAY(
            SELECT shown -> arm || jsonb_build_object('number', number) FROM store.study_rows
            WHERE study = name AND number = ANY (numbers) ORDER BY number
        )
    ) FROM store.studies WHERE name = of_study
$$;

-- A new participant gets the arm, and in it the list, with the fewest finished and active people.
CREATE OR REPLACE FUNCTION store.assign(of_study text, who bigint, excluded boolean) RETURNS void
LANGUAGE sql AS $$
    WITH counted AS (
        SELECT participant, arm, list, finished FROM store.session_states
        WHERE study = of_study AND status IN ('finished', 'active')
    ), emptiest_arm AS (
        SELECT arm FROM store.studies, generate_series(0, jsonb_array_length(arms) - 1) arm
        LEFT JOIN counted USING (arm) WHERE name = of_study
        GROUP BY arm ORDER BY count(participant), count(*) FILTER (WHERE finished), random() LIMIT 1
    ), emptiest_list AS (
        SELECT a.arm, number FROM emptiest_arm a JOIN store.study_lists ON study = of_study
        LEFT JOIN counted c ON (c.arm, c.list) = (a.arm, number)
        GROUP BY a.arm, number ORDER BY count(participant), number LIMIT 1
    )
    INSERT INTO store.sessions (study, participant, arm, list, seed, factors, dealt, excluded)
    SELECT name, who, arm, number, floor(random() * 2 ^ 31), arms -> arm -> 'factors',
        rows || ARRAY(SELECT generate_series(-checks, -1)), excluded
    FROM emptiest_list JOIN store.study_lists USING (number) JOIN store.studies ON name = study
    WHERE study = of_study
$$;

-- As `intern_cells` in `cells.py`, for writers who share the set's lock.
CREATE OR REPLACE FUNCTION store.cell_for(of_set text, levels jsonb, low float8, high float8)
RETURNS int LANGUAGE plpgsql AS $$
DECLARE cell int;
BEGIN
    FOR attempt IN 1..2 LOOP
        SELECT id INTO cell FROM store.cells WHERE (set_name, factors) = (of_set, levels)
            AND (scale_low, scale_high) IS NOT DISTINCT FROM (low, high);
        IF found THEN RETURN cell; END IF;
        PERFORM pg_advisory_xact_lock(hashtext('cells ' || of_set));
    END LOOP;
    INSERT INTO store.cells
    SELECT of_set, coalesce(max(id), 0) + 1, levels, low, high FROM store.cells
    WHERE set_name = of_set RETURNING id INTO cell;
    RETURN cell;
END $$;

CREATE OR REPLACE FUNCTION collector.format() RETURNS text
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT version_num FROM store.alembic_version
$$;

-- What a page shows before anything is stored.
CREATE OR REPLACE FUNCTION collector.opening(link text) RETURNS jsonb
LANGUAGE sql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT opening || jsonb_build_object('preview', $1 = k.preview, 'askId',
        opening @> '{"askId": true}' OR store.on_prolific(ending))
    FROM store.study_keys k JOIN store.studies ON name = study WHERE $1 IN (k.link, k.preview)
$$;

-- An arm, or else the first, as a participant might get it. It stores nothing.
CREATE OR REPLACE FUNCTION collector.preview(link text, arm_name text) RETURNS jsonb
LANGUAGE sql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT store.trials(name, arm, rows) || jsonb_build_object('status', 'preview', 'ending', ending)
    FROM store.study_keys JOIN store.studies ON name = study JOIN store.study_lists USING (study),
        generate_series(0, jsonb_array_length(arms) - 1) arm
    WHERE preview = $1 AND arm_name IN ('', arms -> arm -> 'factors' ->> 'arm')
    ORDER BY arm, random() LIMIT 1
$$;

-- Resumes a session, or starts one if the visitor has `agreed`. `status` says how it stands.
CREATE OR REPLACE FUNCTION collector.session(link text, visitor bytea, agreed boolean) RETURNS jsonb
LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    it record;
    theirs store.sessions;
    removal record;
    refusal text;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(hashtext('migration'));
    SELECT t.*, store.pseudonym(secret, visitor) AS who INTO it
    FROM store.study_keys k JOIN store.studies t ON name = study WHERE k.link = $1;
    IF NOT found THEN RETURN '{"status": "closed"}'; END IF;
    IF agreed THEN PERFORM pg_advisory_xact_lock(hashtext('study ' || it.name)); END IF;

    IF NOT EXISTS (SELECT FROM store.sessions WHERE (study, participant) = (it.name, it.who)) THEN
        SELECT bool_or(NOT may_return) AS barred, bool_or(excluded_answers IS NULL) AS excluded
        INTO removal FROM store.removed_participants
        WHERE set_name = ANY (it.sets) AND participant = it.who;
        refusal := CASE WHEN removal.barred THEN 'closed' ELSE store.no_entry(it.name) END;
        IF refusal IS NOT NULL OR NOT agreed THEN
            RETURN jsonb_build_object('status', coalesce(refusal, 'new'));
        END IF;
        PERFORM store.assign(it.name, it.who, removal.excluded IS TRUE);
    END IF;

    UPDATE store.sessions SET seen_at = now(), gone = false
    WHERE (study, participant) = (it.name, it.who) AND NOT finished
        AND store.goes_on(it.state, it.timeout, seen_at)
    RETURNING * INTO theirs;
    IF found THEN
        RETURN store.trials(it.name, theirs.arm, theirs.dealt) || jsonb_build_object(
            'status', 'active', 'seed', theirs.seed, 'answered', theirs.answered,
            'consent', it.opening -> 'consent'
        );
    END IF;
    PERFORM FROM store.sessions WHERE (study, participant) = (it.name, it.who) AND finished;
    IF NOT found THEN RETURN '{"status": "closed"}'; END IF;
    RETURN jsonb_build_object('status', 'finished', 'ending', it.ending);
END $$;

-- Their page has closed, so their place is free unless they come back.
CREATE OR REPLACE FUNCTION collector.leave(link text, visitor bytea) RETURNS void
LANGUAGE sql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    UPDATE store.sessions s SET gone = true FROM store.study_keys k
    WHERE k.link = $1 AND (s.study, participant) = (k.study, store.pseudonym(secret, visitor))
$$;

-- Stores an answer to a row or a check, once. `seed` is the session's, which shows that the page
-- is of this version of the study. `option_order` is as in BA, and is empty for a rating.
-- A graded comparison's row has a `scale` of its own, which runs from option 1 to option 2.
-- Returns stored, closed, unknown (no such session) or refused.
CREATE OR REPLACE FUNCTION collector.answer(
    link text, visitor bytea, seed int, number int, value int, rt int, trial int, option_order text
) RETURNS text LANGUAGE plpgsql STRICT SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
#variable_conflict use_variable
DECLARE
    it record;
    theirs store.sessions;
    asked record;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(hashtext('migration'));
    SELECT name, sets, state, timeout, allowed_failures, scale_low, scale_high,
        store.pseudonym(secret, visitor) AS who INTO it
    FROM store.study_keys k JOIN store.studies ON name = study WHERE k.link = link;
    IF NOT found THEN RETURN 'closed'; END IF;
    -- So that an import, a removal or a new version of a set comes wholly before or after.
    PERFORM pg_advisory_xact_lock_shared(hashtext('set ' || name)) FROM unnest(it.sets) name;
    SELECT * INTO theirs FROM store.sessions s
    WHERE (study, participant, s.seed) = (it.name, it.who, seed) FOR UPDATE;
    IF NOT found THEN RETURN 'unknown'; END IF;
    IF number = ANY (theirs.answered) THEN RETURN 'stored'; END IF;
    IF NOT store.goes_on(it.state, it.timeout, theirs.seen_at) THEN RETURN 'closed'; END IF;
    IF number <> ALL (theirs.dealt) OR rt < 0 OR trial NOT BETWEEN 0 AND cardinality(theirs.dealt)
    THEN RETURN 'refused';
    END IF;

    IF number < 0 THEN  -- A check is 1 if it was passed.
        IF value NOT IN (0, 1) THEN RETURN 'refused'; END IF;
        theirs.failed_checks := theirs.failed_checks + 1 - value;
        IF value = 0 AND theirs.failed_checks > it.allowed_failures THEN
            theirs.excluded := true;
            UPDATE store.set_responses SET excluded = true
            WHERE participant = it.who AND entry_id IN (
                SELECT e.id FROM store.entries e WHERE kind = 'set' AND name = ANY (it.sets)
            );
        END IF;
    ELSE
        SELECT s.*, r.options, e.name AS set_name, e.version,
            (shown #> '{0,scale,0}')::int AS low, (shown #> '{0,scale,1}')::int AS high INTO asked
        FROM store.study_rows r JOIN store.entries e ON e.id = r.entry_id
        JOIN store.set_rows s USING (entry_id, position)
        WHERE (r.study, r.number) = (it.name, number);
        IF (CASE asked.options
            WHEN 0 THEN value BETWEEN it.scale_low AND it.scale_high AND option_order = ''
            WHEN 2 THEN value BETWEEN coalesce(asked.low, 1) AND coalesce(asked.high, 2)
                AND option_order IN ('AB', 'BA')
            WHEN 3 THEN value IN (1, 2, 3) AND option_order = ANY ('{ABC,ACB,BAC,BCA,CAB,CBA}')
        END) IS NOT TRUE THEN RETURN 'refused';
        END IF;
        IF EXISTS (
            SELECT FROM store.removed_participants
            WHERE (set_name, participant) = (asked.set_name, it.who) AND NOT may_return
        ) THEN RETURN 'closed';
        END IF;
        -- It goes to the version that was shown, and to each later one that has the same row.
        INSERT INTO store.set_responses
            (entry_id, position, participant, repeat, value, option, excluded, cell, rt, trial)
        SELECT entry_id, position, it.who, 0, value,
            CASE
                WHEN asked.low IS NULL THEN value * (asked.options > 0)::int
                WHEN 2 * value = asked.low + asked.high THEN 0
                ELSE 1 + (2 * value > asked.low + asked.high)::int
            END, theirs.excluded,
            CASE WHEN asked.options = 0
                THEN store.cell_for(asked.set_name, theirs.factors, it.scale_low, it.scale_high)
                ELSE store.cell_for(
                    asked.set_name,
                    theirs.factors || jsonb_build_object('option_order', option_order),
                    asked.low, asked.high
                )
            END, rt, trial
        FROM (
            SELECT asked.entry_id, asked.position
            UNION ALL
            SELECT later.* FROM store.entries e, LATERAL (
                SELECT entry_id, position FROM store.set_rows s
                WHERE (entry_id, s.id, coalesce(argument_id, -choice_id))
                    = (e.id, asked.id, coalesce(asked.argument_id, -asked.choice_id))
                OFFSET 0
            ) later
            WHERE (kind, name) = ('set', asked.set_name) AND version > asked.version
        ) places
        ON CONFLICT DO NOTHING;
    END IF;

    UPDATE store.sessions SET answered = answered || number, seen_at = now(), gone = false,
        finished = cardinality(answered) + 1 = cardinality(dealt),
        failed_checks = theirs.failed_checks, excluded = theirs.excluded
    WHERE (study, participant) = (it.name, it.who);
    RETURN 'stored';
END $$;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA collector FROM PUBLIC;
GRANT USAGE ON SCHEMA collector TO inductdb_collector;
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA collector TO inductdb_collector;
