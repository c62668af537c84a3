"""The Celery app. A message is only a doorbell, so losing or repeating one is harmless."""

import psycopg
from celery import Celery
from kombu import Exchange, Queue
from kombu.exceptions import KombuError

from inductdb.store.database import Database
from inductdb.store.jobs.routing import GENERAL_QUEUE, GPU_QUEUE, QUEUES
from inductdb.store.jobs.status import list_jobs
from inductdb.store.progress import log
from inductdb.store.settings import settings

TASK = "inductdb.run_batch"
RINGS_A_JOB = 32


def make_app(db: Database) -> Celery:
    app = Celery("inductdb", set_as_current=False)
    external = settings().broker_url
    app.conf.update(
        broker_url=external.get_secret_value() if external else "pgmq://",
        broker_transport_options={"socket_connect_timeout": 5, "socket_timeout": 30}
        if external
        # pgmq drops a URL's query options, such as the socket folder, but not a conn_string's.
        else {
            "conn_string": db.url,
            "init_extension": False,
            "wait_time_seconds": 0,
            "polling_interval": 0.2,
            "visibility_timeout": 30,
            "pool_size": 2,
            "pool_timeout": 5,
        },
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


def ring(app: Celery, batches: list[tuple[int, bool]]) -> bool:
    """Send a message for each batch id, to the GPU queue or not. False if the broker is down."""
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            for batch_id, gpu in batches:
                queue = GPU_QUEUE if gpu else GENERAL_QUEUE
                app.send_task(TASK, [batch_id], queue=queue, connection=connection)
    except (KombuError, OSError, psycopg.Error, *connection.connection_errors):
        return False
    return True


def announce(db: Database, job: int) -> None:
    """Wake workers for a new job. Each goes on by itself, so a few messages are enough."""
    batches = db.rows(
        "SELECT id, gpu AND EXISTS (SELECT FROM store.workers WHERE device <> 'cpu'"
        " AND alive_until > now()) AS gpu FROM store.job_batches JOIN store.batches ON id "
        "= batch_id"
        " WHERE job_id = %s AND state = 'pending' ORDER BY turn LIMIT %s",
        [job, RINGS_A_JOB],
    )
    if not ring(make_app(db), batches):
        log.warning("The broker does not answer. The job is safe, and starts once it is back.")
    note = list_jobs(db, job)["note"].fillna("`inductdb jobs --watch` follows it").iloc[0]
    log.warning("Queued job %d; %s.", job, note)
