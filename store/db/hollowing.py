"""Freeing the tables for a migration, without disturbing what analysts have built.

Dropping a view would take its grants with it, and every view that is built on it. So each of ours
is hollowed out instead: it keeps its columns, and reads no table until `views.sql` fills it again.
"""

from contextlib import suppress
from typing import Any

import psycopg

from inductdb.store.errors import InductDBError, listing

OUR_VIEWS = """
SELECT c.oid, c.oid::regclass::text AS name, c.relnamespace = s.oid AS internal,
    c.relkind = 'v' AND (c.relnamespace = s.oid OR c.relowner = s.nspowner) AS ours,
    EXISTS (
        SELECT FROM aclexplode(c.relacl)
        WHERE grantee <> c.relowner AND pg_get_userbyid(grantee) NOT LIKE 'inductdb\\_%%'
    ) AS granted,
    (
        SELECT string_agg(format('NULL::%%s AS %%I', format_type(atttypid, atttypmod), attname),
            ', ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0
    ) AS columns
FROM pg_class c, pg_namespace s WHERE s.nspname = 'store' AND (
    (c.relnamespace, c.relkind) = (s.oid, 'v')
    OR c.relnamespace = 'public'::regnamespace AND c.relname = ANY (%s)
)
"""
BUILT_ON_THE_SCHEMA = """
SELECT DISTINCT r.ev_class::regclass::text FROM pg_depend d
JOIN pg_rewrite r ON (d.classid, d.objid) = ('pg_rewrite'::regclass, r.oid)
JOIN pg_class used ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, used.oid)
WHERE used.relnamespace = 'store'::regnamespace AND r.ev_class <> ALL (%s::oid[]) ORDER BY 1
"""
DROP_GUARDS = """
SELECT format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass) FROM pg_trigger
JOIN pg_class c ON c.oid = tgrelid
WHERE relnamespace = 'store'::regnamespace AND starts_with(tgname, 'guard_')
UNION ALL
SELECT format('DROP POLICY %I ON store.%I', policyname, tablename) FROM pg_policies
WHERE (schemaname, policyname) = ('store', 'owners')
"""


def take_down(connection: psycopg.Connection[Any], public: list[str]) -> list[str]:
    """Hollow the views and drop the guards. Returns others' views that still read the schema.

    `public` names our views in that schema, which analysts share.
    """
    cursor = connection.cursor(row_factory=psycopg.rows.namedtuple_row)
    views: list[Any] = cursor.execute(OUR_VIEWS, [public]).fetchall()
    if taken := [view.name for view in views if not view.ours]:
        raise InductDBError(
            f"InductDB needs these names for its own views: {listing(taken)}. "
            "Rename them, and try again. Nothing was changed."
        )
    for view in views:
        connection.execute(
            f"CREATE OR REPLACE VIEW {view.name} AS SELECT {view.columns} WHERE false"
        )
    # An internal view that nobody uses goes altogether, so that its columns are free to change.
    for view in views:
        if view.internal and not view.granted:
            with suppress(psycopg.errors.DependentObjectsStillExist), connection.transaction():
                connection.execute(f"DROP VIEW {view.name}")
    for (statement,) in connection.execute(DROP_GUARDS).fetchall():
        connection.execute(statement)
    others = connection.execute(BUILT_ON_THE_SCHEMA, [[view.oid for view in views]])
    return [name for (name,) in others]
