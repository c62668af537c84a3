"""PostgreSQL itself: the connection, the embedded server, the schema and its migration."""
