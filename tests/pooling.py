"""A real PgBouncer in transaction mode, which wipes each session after every transaction."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from psycopg.conninfo import conninfo_to_dict

from .helpers import free_port, listens, wait_for

SETTINGS = """
[databases]
* = host={host} port={port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {own_port}
unix_socket_dir =
auth_type = trust
auth_file = {folder}/users
pool_mode = transaction
server_reset_query_always = 1
server_login_retry = 1
"""


@contextmanager
def pgbouncer(url):
    """Gives the address of the same database through it."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program and not os.environ.get("CI"):
        pytest.skip("pgbouncer is not installed")
    behind, port = conninfo_to_dict(url), free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "users").write_text(f'"{behind["user"]}" ""\n')
        Path(folder, "ini").write_text(SETTINGS.format(**behind, own_port=port, folder=folder))
        as_user = ["--user", "nobody"] if os.geteuid() == 0 else []  # It refuses root.
        with subprocess.Popen([program, "--quiet", *as_user, f"{folder}/ini"]) as process:
            try:
                wait_for(lambda: process.poll() is not None or listens(port))
                yield f"postgresql://{behind['user']}@127.0.0.1:{port}/{behind['dbname']}"
            finally:
                process.kill()
