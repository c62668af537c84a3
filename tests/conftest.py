"""Every test gets a database of its own on one real, embedded PostgreSQL."""

import gc
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings

from inductdb import store
from inductdb.store.datasets.starter import import_starter
from inductdb.store.db.embedded import EmbeddedServer
from inductdb.store.entities.inputs import IN_MEMORY
from inductdb.workers.modelling.notebook import DEFINED
from inductdb.workers.modelling.plugins import installed

from .browsing import chromium
from .forking import Command, run_command
from .helpers import SHARED
from .participants import address_of

settings.register_profile(
    "quick", max_examples=25, derandomize=True, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("quick")
NUMBERS = count()
os.environ.setdefault("OMP_NUM_THREADS", "1")  # The tests run two at a time.
gc.set_threshold(100_000)  # With torch loaded, each search for cycles takes long.
# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    for name in [name for name in os.environ if name.startswith("INDUCTDB_")]:
        del os.environ[name]  # Never touch the developer's own store.
    home = tmp_path_factory.mktemp("home")
    os.environ["INDUCTDB_HOME"] = str(home)
    if url := os.environ.get("TEST_POSTGRES"):  # An empty server of another version.
        store.upgrade(store.Database(url))
    with store.connect(url) as db:
        db.execute("ALTER SYSTEM SET fsync = off")
        db.execute("SELECT pg_reload_conf()")
    admin = store.Database(db.url.replace("/postgres?", "/template1?"))
    yield admin
    admin.close()
    EmbeddedServer(home).stop()


@pytest.fixture(scope="session")
def new_store(server):
    """Opens a copy of another database: by default, of the empty store."""

    @contextmanager
    def opened(template="postgres"):
        name = f"test{next(NUMBERS)}"
        server.execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")
        with store.Database(server.url.replace("/template1?", f"/{name}?")) as db:
            db.name = name
            yield db
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")

    return opened


@pytest.fixture(scope="session")
def starter_template(new_store):
    with new_store() as db:
        import_starter(db)
        db.close()
        yield db.name


@pytest.fixture
def db(new_store, starter_template, request, monkeypatch):
    """An empty store, unless the test also uses `starter`. Copying is quicker than importing."""
    with new_store(starter_template if "starter" in request.fixturenames else "postgres") as db:
        monkeypatch.setenv("INDUCTDB_URL", db.url)
        yield db


@pytest.fixture
def starter(db):
    """Asking for it is what makes `db` a copy of `starter_template`."""
    return db


@pytest.fixture
def login(starter):
    opened = []

    def as_role(role):
        store.add_user(starter, name := f"{role}-{uuid4().hex[:8]}", role)
        opened.append(store.Database(starter.url.replace("//inductdb@", f"//{name}@")))
        return opened[-1]

    yield as_role
    for db in opened:
        db.close()


@pytest.fixture(scope="session")
def shared():
    if not SHARED.exists() and not os.environ.get("CI"):
        pytest.skip("the public data sets are not in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def public(shared, new_store):
    """All the public data. Tests share it, and only add to it."""
    with new_store() as db:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("INDUCTDB_DATA", str(shared / "data"))
            store.import_dataset(db, store.list_datasets()["dataset"])
        yield db


@pytest.fixture
def file(tmp_path):
    def write(content, name="file.csv", encoding="utf-8"):
        (path := tmp_path / name).write_bytes(content.encode(encoding))
        return path

    return write


@pytest.fixture
def spawn(server, tmp_path):
    """Starts the real command in the background, and ends it with the test."""
    processes = []

    def start(*arguments, forked=True, **environment):
        (log := tmp_path / f"process{len(processes)}.log").touch()
        words, environment = list(map(str, arguments)), os.environ | environment
        if forked:
            process = Command(words, Path.cwd(), [Path(os.devnull), log, log], environment)
        else:
            with log.open("w") as output:
                command = [Path(sys.executable).with_name("inductdb"), *words]
                process = subprocess.Popen(command, stdout=output, stderr=output, env=environment)
        process.log = log
        processes.append(process)
        return process

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def cli(server, tmp_path):
    """Runs the real command. Unless `ok` is false, it must succeed."""

    def run(*arguments, ok=True, input=""):
        result = run_command(list(map(str, arguments)), tmp_path, input)
        assert "Traceback" not in result.stderr, result.stderr
        assert (result.returncode == 0) == ok, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def plugin_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(Path(__file__).parent / "plugin", folder / "source")
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*install, "--target", folder / "site", source], check=True)
    return folder / "site"


@pytest.fixture
def plugin(plugin_folder, monkeypatch):
    """Installs the package in `tests/plugin`, for this process and those that it starts."""
    monkeypatch.syspath_prepend(plugin_folder)
    monkeypatch.setenv("PYTHONPATH", str(plugin_folder))
    installed.cache_clear()
    yield
    installed.cache_clear()


@pytest.fixture
def notebook():
    """Forgets the models that a test defines."""
    yield
    DEFINED.clear()
    IN_MEMORY.clear()


@pytest.fixture
def collector(db, spawn):
    """A real `study serve`, with a login that can do nothing else. Gives its address."""
    store.add_user(db, name := f"collector-{uuid4().hex[:8]}", "collector")
    url = db.url.replace("//inductdb@", f"//{name}@")
    return address_of(spawn("study", "serve", "--port", 0, INDUCTDB_URL=url))


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched
