CREATE TABLE queues (
    queue    INTEGER PRIMARY KEY,
    name     BLOB NOT NULL UNIQUE,
    live     INTEGER NOT NULL DEFAULT 0,
    dead     INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE messages (
    queue    INTEGER NOT NULL,
    id       BLOB NOT NULL,
    state    INTEGER NOT NULL,
    at       INTEGER NOT NULL,
    number   INTEGER NOT NULL,
    due      INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    token    INTEGER NOT NULL,
    PRIMARY KEY (queue, id)
) WITHOUT ROWID;

CREATE INDEX schedule ON messages (queue, state, at, number);

CREATE TABLE payloads (
    number   INTEGER PRIMARY KEY,
    payload  BLOB NOT NULL
);
