CREATE TABLE IF NOT EXISTS queues (
    queue     INTEGER PRIMARY KEY,
    name      BLOB NOT NULL UNIQUE,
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

CREATE INDEX schedule ON messages (queue, state, at);

CREATE TABLE IF NOT EXISTS payloads (
    number    INTEGER PRIMARY KEY,
    payload   BLOB NOT NULL
);

CREATE TABLE ids (
    queue     INTEGER NOT NULL,
    level     INTEGER NOT NULL,
    id        BLOB NOT NULL,
    number    INTEGER NOT NULL,
    PRIMARY KEY (queue, level, id)
) WITHOUT ROWID;

CREATE TABLE levels (
    queue     INTEGER NOT NULL,
    level     INTEGER NOT NULL,
    size      INTEGER NOT NULL,
    cursor    BLOB NOT NULL,
    PRIMARY KEY (queue, level)
) WITHOUT ROWID;

CREATE TABLE spans (
    queue     INTEGER NOT NULL,
    state     INTEGER NOT NULL,
    at        INTEGER NOT NULL,
    number    INTEGER NOT NULL,
    size      INTEGER NOT NULL,
    PRIMARY KEY (queue, state, at, number)
) WITHOUT ROWID;
