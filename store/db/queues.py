"""The broker's queues. By default they are in this database, where an upgrade makes them."""

GENERAL_QUEUE, GPU_QUEUE = QUEUES = ("inductdb", "inductdb_gpu")
