-- Who may do what, enforced by Postgres. `db upgrade` applies this file after the migrations.
--
-- Triggers do the work of row-level security, which would rule out COPY. Those on big tables
-- run once a statement. No function here has more rights than its caller, and each fixes its
-- search path, so that a user's temporary table cannot stand in for a real one.

CREATE OR REPLACE FUNCTION store.is_admin() RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_has_role(session_user, 'inductdb_admin', 'MEMBER')
        OR pg_has_role(session_user, (SELECT nspowner FROM pg_namespace WHERE nspname = 'store'),
            'MEMBER')
$$;

CREATE OR REPLACE FUNCTION store.acts_for(who text) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT store.is_admin()
        OR (who = session_user AND pg_has_role(session_user, 'inductdb_member', 'MEMBER'))
$$;

-- Each login, with the highest of our roles that it has.
CREATE OR REPLACE VIEW store.logins AS
SELECT DISTINCT ON (rolname) rolname::text COLLATE "default" AS login, role
FROM pg_roles, unnest('{admin,member,reader,worker,collector}'::text[]) WITH ORDINALITY r (role, n)
WHERE rolcanlogin AND pg_has_role(oid, 'inductdb_' || role, 'MEMBER')
ORDER BY rolname, n;

CREATE OR REPLACE VIEW store.held_batches AS
SELECT * FROM store.batches WHERE state = 'running' AND login = session_user;

-- A worker may store, for the user who asked, the one space or network that it is training.
CREATE OR REPLACE FUNCTION store.writes_for(who text, of_kind text, of_name text) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT store.acts_for(who) OR of_kind IN ('space', 'network') AND EXISTS (
        SELECT FROM store.held_batches
        WHERE owner = who AND CASE WHEN work = 'training' THEN spec::json -> 1 ->> 'name' END = of_name
    )
$$;

-- A name belongs to whoever made its first version.
CREATE OR REPLACE FUNCTION store.name_owner(of_kind text, of_name text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT owner FROM store.entries WHERE (kind, name) = (of_kind, of_name) ORDER BY id LIMIT 1
$$;

CREATE OR REPLACE FUNCTION store.owns_entry(entry int) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT store.writes_for(store.name_owner(kind, name), kind, name)
    FROM store.entries WHERE id = entry
$$;

-- Whoever owns a set has charge of the answers that a study collects for it.
CREATE OR REPLACE FUNCTION store.runs_study(study text) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT store.acts_for(store.name_owner('study', study)) OR EXISTS (
        SELECT FROM store.studies, unnest(sets) one
        WHERE name = study AND store.acts_for(store.name_owner('set', one))
    )
$$;

-- guard(keys, condition, message): each distinct value of the keys must meet the condition.
CREATE OR REPLACE FUNCTION store.guard() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE refused boolean;
BEGIN
    -- Inside a function of `collector.sql`, the current user is the store's owner.
    IF pg_has_role((SELECT relowner FROM pg_class WHERE oid = TG_RELID), 'USAGE')
        OR store.is_admin()
    THEN RETURN NULL;
    END IF;
    EXECUTE format(
        'SELECT EXISTS (SELECT FROM (SELECT DISTINCT %s FROM changed OFFSET 0) c'
        ' WHERE (%s) IS NOT TRUE)', TG_ARGV[0], TG_ARGV[1]
    ) INTO refused;
    IF refused THEN RAISE insufficient_privilege USING MESSAGE = TG_ARGV[2]; END IF;
    RETURN NULL;
END $$;

DO $$
DECLARE
    rule record;
    event text;
    yours CONSTANT text := 'only its owner or an admin can change that';
    held CONSTANT text := 'results can be stored only for a batch that you hold';
BEGIN
    FOR rule IN SELECT * FROM (VALUES
        ('entries', '{INSERT}', 'id, kind, name, owner',
            'store.owns_entry(c.id) AND store.writes_for(c.owner, c.kind, c.name)',
            'that name belongs to another user, so choose another'),
        ('entries', '{DELETE}', 'kind, name',
            'store.acts_for((SELECT owner FROM (TABLE changed UNION ALL TABLE store.entries) e'
            ' WHERE (kind, name) = (c.kind, c.name) ORDER BY id LIMIT 1))', yours),
        ('spaces item_forms memberships sets set_rows set_responses', '{INSERT,UPDATE,DELETE}',
            'entry_id', 'store.owns_entry(c.entry_id)', yours),
        ('imported_models entry_sources', '{INSERT,DELETE}', 'entry_id',
            'store.owns_entry(c.entry_id)', yours),
        ('imported_scores', '{INSERT,DELETE}', 'imported_id',
            'store.owns_entry((SELECT entry_id FROM store.imported_models'
            ' WHERE id = c.imported_id))', yours),
        ('removed_participants cells namesakes', '{INSERT,DELETE}', 'set_name',
            'store.acts_for(store.name_owner(''set'', c.set_name))', yours),
        -- The collector writes to a study's sets, so they must be its maker's own.
        ('studies', '{INSERT}', 'name, sets',
            'store.acts_for(store.name_owner(''study'', c.name)) AND NOT EXISTS ('
            'SELECT FROM unnest(c.sets) one'
            ' WHERE store.acts_for(store.name_owner(''set'', one)) IS NOT TRUE)', yours),
        ('study_rows', '{INSERT}', 'study, entry_id',
            'store.acts_for(store.name_owner(''study'', c.study)) AND store.owns_entry(c.entry_id)',
            yours),
        ('studies', '{UPDATE,DELETE}', 'name',
            'store.acts_for(store.name_owner(''study'', c.name))', yours),
        ('study_keys study_lists', '{INSERT,DELETE}', 'study',
            'store.acts_for(store.name_owner(''study'', c.study))', yours),
        ('study_rows', '{DELETE}', 'study',
            'store.acts_for(store.name_owner(''study'', c.study))', yours),
        ('sessions', '{UPDATE,DELETE}', 'study', 'store.runs_study(c.study)', yours),
        ('set_labels', '{DELETE}', 'entry_id', 'store.owns_entry(c.entry_id)', yours),
        ('chosen_defaults', '{DELETE}', 'kind, name', 'store.name_owner(c.kind, c.name) IS NULL',
            'only an admin can change a default'),
        ('matrices', '{INSERT}', 'owner',
            'store.acts_for(c.owner) OR c.owner IN'
            ' (SELECT owner FROM store.held_batches WHERE work = ''training'')', yours),
        ('vectors feature_embeddings', '{DELETE}', 'matrix_id',
            'c.matrix_id NOT IN (SELECT matrix_id FROM store.spaces)', yours),
        ('arguments choice_lists', '{INSERT}', 'min(id) AS low, max(id) AS high, count(*) AS n',
            'c.n = 0 OR c.high - c.low < c.n AND c.low > 0'
            ' AND (c.low = 1 OR EXISTS (SELECT FROM store.%s WHERE id = c.low - 1))',
            'new ids must follow the last one'),
        ('llm_replies', '{INSERT}', 'batch_id',
            'store.acts_for(session_user) OR c.batch_id IN'
            ' (SELECT id FROM store.batches WHERE login = session_user)', held),
        ('jobs labels', '{UPDATE}', 'owner', 'store.acts_for(c.owner)', yours),
        ('job_batches', '{INSERT,DELETE}', 'job_id',
            'store.acts_for((SELECT owner FROM store.jobs WHERE id = c.job_id))', yours),
        ('vectors', '{INSERT}', 'matrix_id, item, batch_id',
            'EXISTS (SELECT FROM store.held_batches b WHERE (b.id, b.matrix_id)'
            ' = (c.batch_id, c.matrix_id) AND c.item = ANY (b.items))'
            ' OR EXISTS (SELECT FROM store.matrices m WHERE m.id = c.matrix_id AND'
            ' m.kind NOT IN (''verifier'', ''completion'', ''encoder'', ''any-word joined'')'
            ' AND m.created_at = now() AND store.acts_for(m.owner))', held),
        ('predictions choice_predictions', '{INSERT}', 'model_id, batch_id',
            'EXISTS (SELECT FROM store.held_batches b'
            ' WHERE (b.id, b.model_id) = (c.batch_id, c.model_id))', held),
        ('predictions choice_predictions', '{DELETE}', 'passing', 'c.passing',
            'only an admin can withdraw predictions')
    ) AS rules (tables, events, keys, condition, message), string_to_table(tables, ' ') AS name
    LOOP
        FOREACH event IN ARRAY rule.events::text[] LOOP
            EXECUTE format(
                'CREATE OR REPLACE TRIGGER %I AFTER %s ON store.%I REFERENCING %s TABLE AS changed'
                ' FOR EACH STATEMENT EXECUTE FUNCTION store.guard(%L, %L, %L)',
                'guard_' || lower(event), event, rule.name,
                CASE event WHEN 'INSERT' THEN 'NEW' ELSE 'OLD' END,
                rule.keys, format(rule.condition, rule.name), rule.message
            );
        END LOOP;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION store.guard_batch() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    free CONSTANT boolean :=
        OLD.state = 'pending' OR (OLD.state = 'running' AND OLD.lease_until < clock_timestamp());
    in_my_job CONSTANT boolean := EXISTS (
        SELECT FROM store.job_batches JOIN store.jobs j ON j.id = job_id
        WHERE batch_id = OLD.id AND j.owner = session_user
    );
BEGIN
    IF NEW.lease_until > clock_timestamp() + interval '1 day' THEN
        RAISE insufficient_privilege USING MESSAGE = 'a lease can last a day at most';
    END IF;
    IF store.is_admin()
        -- Reporting on a batch that one holds.
        OR (OLD.state = 'running' AND OLD.login = session_user AND NEW.login = session_user
            AND NEW.state IN ('running', 'pending', 'done', 'failed'))
        -- Claiming a free one, or giving up on one whose worker is gone.
        OR (free AND NEW.state = 'running' AND NEW.login = session_user
            AND (pg_has_role(session_user, 'inductdb_worker', 'MEMBER')
                OR in_my_job AND (OLD.work <> 'training' OR OLD.owner = session_user)))
        OR (free AND OLD.state = 'running' AND NEW.state IN ('pending', 'failed'))
        -- Queueing one's own, or cancelling it when no other job wants it.
        OR (in_my_job AND to_jsonb(NEW) - 'queued' = to_jsonb(OLD) - 'queued')
        OR (in_my_job AND NEW.state = 'cancelled' AND OLD.state IN ('pending', 'running')
            AND NOT EXISTS (
                SELECT FROM store.job_batches JOIN store.jobs j ON j.id = job_id
                WHERE batch_id = OLD.id AND NOT j.cancelled
            ))
    THEN RETURN NEW;
    END IF;
    RAISE insufficient_privilege USING MESSAGE = 'that batch is not yours to change';
END $$;

CREATE OR REPLACE TRIGGER guard_update BEFORE UPDATE ON store.batches
FOR EACH ROW EXECUTE FUNCTION store.guard_batch();

ALTER TABLE store.pseudonym_keys ENABLE ROW LEVEL SECURITY;
CREATE POLICY owners ON store.pseudonym_keys
USING (store.acts_for(store.name_owner('set', set_name)));
ALTER TABLE store.study_keys ENABLE ROW LEVEL SECURITY;
CREATE POLICY owners ON store.study_keys USING (store.runs_study(study));

-- A member is also a reader and a collector, and an admin is all of them.
GRANT USAGE ON SCHEMA store, public TO inductdb_reader, inductdb_worker;

GRANT SELECT ON ALL TABLES IN SCHEMA store TO inductdb_reader;
REVOKE SELECT ON store.pseudonym_keys, store.study_keys FROM inductdb_reader;
GRANT SELECT ON public.stimuli, public.scores, public.score_history, public.options, public.choices,
    public.choice_history, public.responses, public.response_history, public.item_features,
    public.categories, public.aliases, public.replies, public.participants, public.response_scores,
    public.study_sessions
TO inductdb_reader;

GRANT SELECT ON store.alembic_version, store.entries, store.newest, store.defaults, store.matrices,
    store.vectors, store.spaces, store.item_forms, store.memberships, store.files,
    store.feature_embeddings, store.arguments, store.choice_lists, store.models, store.llm_replies,
    store.jobs, store.batches, store.held_batches, store.job_batches, store.entry_sources,
    store.labels, store.servers, store.unsaid
TO inductdb_worker;
GRANT SELECT, INSERT, UPDATE, DELETE ON store.workers TO inductdb_worker;

-- Ids, owners, dates and states are left to their defaults, so that none can be forged.
GRANT INSERT ON store.predictions, store.choice_predictions, store.vectors, store.files,
    store.feature_embeddings, store.spaces, store.item_forms, store.entry_sources
TO inductdb_member, inductdb_worker;
GRANT INSERT (endpoint, digest) ON store.servers TO inductdb_member, inductdb_worker;
GRANT INSERT (kind, name, version, digest, details, owner) ON store.entries
TO inductdb_member, inductdb_worker;
GRANT INSERT (digest, kind, features, details, owner) ON store.matrices
TO inductdb_member, inductdb_worker;
GRANT INSERT (fingerprint, batch_id, prompt, reply, readable) ON store.llm_replies
TO inductdb_member, inductdb_worker;
GRANT UPDATE (state, attempt, failures, lease_until, worker, login, precision, error, started_at,
    finished_at, failed_on) ON store.batches
TO inductdb_member, inductdb_worker;

GRANT INSERT ON store.arguments, store.choice_lists TO inductdb_member;
GRANT INSERT (fingerprint, kind, reads_property, compares, fitted_on) ON store.models
TO inductdb_member;
GRANT INSERT (label, model_id, spec, sources, pinned, lacking, inputs), UPDATE (outdated)
ON store.labels TO inductdb_member;
GRANT INSERT (description) ON store.jobs TO inductdb_member;
GRANT INSERT (work, spec, size, model_id, targets, matrix_id, items, needs, requires, gpu, turn)
ON store.batches TO inductdb_member;
GRANT INSERT (entry_id, name, digest), DELETE ON store.imported_models TO inductdb_member;
GRANT INSERT, DELETE ON store.memberships, store.sets, store.set_rows, store.set_responses,
    store.imported_scores, store.removed_participants, store.job_batches, store.set_labels,
    store.cells, store.namesakes, store.studies, store.study_rows, store.study_lists
TO inductdb_member;
GRANT SELECT, INSERT, DELETE ON store.pseudonym_keys, store.study_keys TO inductdb_member;
GRANT UPDATE (state, target, timeout, ending) ON store.studies TO inductdb_member;
GRANT UPDATE (excluded), DELETE ON store.sessions TO inductdb_member;
GRANT DELETE ON store.entries, store.spaces, store.item_forms, store.matrices, store.vectors,
    store.feature_embeddings, store.predictions, store.choice_predictions, store.entry_sources,
    store.chosen_defaults
TO inductdb_member;
GRANT UPDATE (participant, repeat, excluded, cell, rt, trial) ON store.set_responses
TO inductdb_member;
GRANT UPDATE (cancelled) ON store.jobs TO inductdb_member;
GRANT UPDATE (queued) ON store.batches TO inductdb_member;

GRANT ALL ON ALL TABLES IN SCHEMA store TO inductdb_admin;
GRANT ALL ON ALL SEQUENCES IN SCHEMA store TO inductdb_admin;

-- A message only wakes a worker, so whoever queues or works may use the queues freely.
GRANT USAGE ON SCHEMA pgmq TO inductdb_member, inductdb_worker;
GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA pgmq
TO inductdb_member, inductdb_worker;
