-- Making, changing and dropping logins. `db upgrade` applies this file only as whoever made the store.
--
-- Since PostgreSQL 16 a login can be changed only by the one that made it. So all are made through
-- this function, which runs as the store's founder, and then any admin can change any of them.
-- With no role, the login is dropped.

CREATE OR REPLACE FUNCTION store.set_login(who text, new_role text, password_hash text)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    ours CONSTANT text[] :=
        '{inductdb_reader,inductdb_member,inductdb_worker,inductdb_collector,inductdb_admin}';
    login CONSTANT oid := (SELECT oid FROM pg_roles WHERE rolname = who);
    held record;
BEGIN
    IF new_role <> ALL (ours) OR who = ANY (ours) OR who = current_user
        OR (SELECT rolsuper FROM pg_roles WHERE oid = login)
        -- Only the founder can bring in a login that the server has for another purpose.
        OR login IS NOT NULL AND session_user <> current_user AND NOT EXISTS (
            SELECT FROM pg_auth_members WHERE member = login AND pg_get_userbyid(roleid) = ANY (ours)
        )
    THEN
        RAISE insufficient_privilege USING MESSAGE = format(
            'the login %s is the server''s own, and sets its password in psql with \password', who
        );
    END IF;
    IF login IS NULL THEN
        EXECUTE format('CREATE ROLE %I LOGIN', who);
    END IF;
    -- An admin of format 0001 gave out roles in their own name. Those outlast their own.
    FOR held IN
        SELECT roleid::regrole, member::regrole FROM pg_auth_members
        WHERE grantor = login AND member <> login AND pg_get_userbyid(roleid) = ANY (ours)
    LOOP
        EXECUTE format('GRANT %s TO %s', held.roleid, held.member);
    END LOOP;
    FOR held IN
        SELECT roleid::regrole, grantor::regrole FROM pg_auth_members
        WHERE member = login AND pg_get_userbyid(roleid) = ANY (ours)
    LOOP
        EXECUTE format('REVOKE %s FROM %I GRANTED BY %s CASCADE', held.roleid, who, held.grantor);
    END LOOP;
    IF new_role IS NULL THEN
        EXECUTE format('DROP ROLE %I', who);
    ELSE
        EXECUTE format('ALTER ROLE %I NOCREATEROLE PASSWORD %L', who, password_hash);
        EXECUTE format('GRANT %I TO %I', new_role, who);
    END IF;
END $$;

REVOKE ALL ON FUNCTION store.set_login FROM PUBLIC;
GRANT EXECUTE ON FUNCTION store.set_login TO inductdb_admin;

-- An admin who restored the store cannot make logins, so the first who can takes their place.
DO $$
BEGIN
    IF NOT (
        SELECT rolsuper OR rolcreaterole FROM pg_roles JOIN pg_proc p ON proowner = pg_roles.oid
        WHERE p.oid = 'store.set_login'::regproc
    ) THEN
        ALTER FUNCTION store.set_login OWNER TO CURRENT_USER;
    END IF;
END $$;
