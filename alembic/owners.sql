-- Only an owner can alter a table, so the role `inductdb_admin` owns the store, and any admin can
-- upgrade it. `db upgrade` applies this file last. `inductdb.views` lists our views in `public`.

DO $$
DECLARE statement text;
BEGIN
    IF NOT pg_has_role('inductdb_admin', 'USAGE') THEN
        BEGIN
            GRANT inductdb_admin TO CURRENT_USER;
        EXCEPTION WHEN insufficient_privilege THEN
            RETURN;  -- The roles are another store's, on the same server. This one keeps its owner.
        END;
    END IF;
    GRANT CREATE ON SCHEMA public TO inductdb_admin;
    FOR statement IN
        SELECT format('ALTER SCHEMA %I', nspname) FROM pg_namespace
        WHERE nspname IN ('store', 'pgmq', 'collector') AND pg_has_role(nspowner, 'USAGE')
            AND nspowner <> 'inductdb_admin'::regrole
        UNION ALL
        SELECT format('ALTER TABLE %s', oid::regclass) FROM pg_class
        WHERE relkind IN ('r', 'v') AND pg_has_role(relowner, 'USAGE')
            AND relowner <> 'inductdb_admin'::regrole AND (
                relnamespace IN ('store'::regnamespace, 'pgmq'::regnamespace)
                OR relnamespace = 'public'::regnamespace
                    AND relname = ANY (current_setting('inductdb.views')::text[])
            )
        UNION ALL
        SELECT format('ALTER FUNCTION %s', oid::regprocedure) FROM pg_proc
        WHERE pronamespace IN ('store'::regnamespace, 'collector'::regnamespace)
            AND proname <> 'set_login' AND proowner <> 'inductdb_admin'::regrole
    LOOP
        EXECUTE statement || ' OWNER TO inductdb_admin';
    END LOOP;
END $$;
