"""Jobs and their batches. Postgres is the truth; a broker only wakes the workers."""
