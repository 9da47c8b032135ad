"""The durable queue, beside bare SQLite, bare Redis and a directory of files."""
