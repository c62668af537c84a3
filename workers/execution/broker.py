"""The Celery app. A message is only a doorbell, so losing or repeating one is harmless."""

import psycopg
from celery import Celery
from kombu import Exchange, Queue
from kombu.exceptions import KombuError
from kombu.transport.pgmq import Transport
from pgmq import PGMQueue
from psycopg_pool import ConnectionPool

from inductdb.store.db.database import CONNECTION_OPTIONS, Database
from inductdb.store.db.queues import GENERAL_QUEUE, GPU_QUEUE, QUEUES
from inductdb.store.jobs.status import list_jobs
from inductdb.store.jobs.workers import Call, calls_for_job
from inductdb.store.progress import log
from inductdb.store.settings import settings

TASK = "inductdb.run_batch"
RINGS_A_JOB = 32


class StoreTransport(Transport):  # type: ignore[misc]
    """kombu's pgmq transport, connecting as the store does.

    Left to itself, pgmq keeps only the host, port, user, password and database of an address. It
    would drop `sslmode` and the socket folder, and then dial the default port.
    """

    pool: ConnectionPool | None = None

    def _create_pgmq_client(self) -> PGMQueue:
        address = self.client.transport_options["address"]
        self.pool = ConnectionPool(
            address(), kwargs=CONNECTION_OPTIONS, min_size=1, max_size=2, timeout=5, open=True
        )
        return PGMQueue(pool=self.pool, init_extension=False)

    def close_connection(self, connection: object) -> None:
        try:
            super().close_connection(connection)
        finally:
            if self.pool:
                self.pool.close(timeout=1)


def make_app(db: Database) -> Celery:
    app = Celery("inductdb", set_as_current=False)
    options: dict[str, object]
    if external := settings().broker_url:
        url, options = external.get_secret_value(), {"socket_connect_timeout": 5}
    else:
        url = "pgmq://store"
        options = {"address": lambda: db.url, "wait_time_seconds": 0, "polling_interval": 0.2}
    app.conf.update(
        broker_url=url,
        broker_transport=None if external else f"{__name__}:StoreTransport",
        broker_transport_options=options,
        # `db upgrade` makes the queues. Members and workers may not create tables.
        task_queues=[Queue(name, Exchange(""), name, no_declare=True) for name in QUEUES],
        task_default_queue=GENERAL_QUEUE,
        task_create_missing_queues=False,
        task_ignore_result=True,
        task_publish_retry=False,
        accept_content=["json"],
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    return app


def ring(app: Celery, calls: list[Call]) -> bool:
    """Send a message for each batch. False if the broker is down."""
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            for batch_id, gpu in calls:
                queue = GPU_QUEUE if gpu else GENERAL_QUEUE
                app.send_task(TASK, [batch_id], queue=queue, connection=connection)
    except (KombuError, OSError, psycopg.Error, *connection.connection_errors):
        return False
    return True


def announce(db: Database, job: int) -> None:
    """Wake workers for a new job. Each goes on by itself, so a few messages are enough."""
    if not ring(make_app(db), calls_for_job(db, job, RINGS_A_JOB)):
        log.warning("The broker does not answer. The job is safe, and starts once it is back.")
    note = list_jobs(db, job)["note"].fillna("`inductdb jobs --watch` follows it").iloc[0]
    log.warning("Queued job %d; %s.", job, note)
