CREATE TABLE IF NOT EXISTS queues (
    queue     INTEGER PRIMARY KEY,
    name      BLOB NOT NULL UNIQUE,
    live      INTEGER NOT NULL DEFAULT 0,
    dead      INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE messages (
    number    INTEGER PRIMARY KEY,
    queue     INTEGER NOT NULL,
    id        BLOB NOT NULL,
    state     INTEGER NOT NULL,
    at        INTEGER NOT NULL,
    due       INTEGER NOT NULL,
    attempts  INTEGER NOT NULL,
    token     INTEGER NOT NULL,
    checksum  INTEGER NOT NULL,
    failed_at INTEGER,
    error     BLOB,
    series    BLOB
);

CREATE UNIQUE INDEX ids ON messages (queue, id);

CREATE INDEX schedule ON messages (queue, state, at);

CREATE TABLE IF NOT EXISTS payloads (
    number    INTEGER PRIMARY KEY,
    payload   BLOB NOT NULL
);
