-- What version 2 adds to version 1. Nothing that was stored changes, so both are read alike.

-- For retention: about how much of the store a run takes, and the gravest thing that it holds.
ALTER TABLE runs ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN evidence INTEGER NOT NULL DEFAULT 0; -- see Evidence in store.h

-- Version 1 does not show a finding's confidence here, so each is taken to be high.
UPDATE runs SET
    bytes = coalesce((SELECT sum(length(body) + 100) FROM journal WHERE run = runs.id), 0),
    evidence = coalesce((SELECT max(iif(kind = 'finding', 2, 1)) FROM journal
                         WHERE run = runs.id AND kind IN ('finding', 'stopped')), 0);

-- A large body, in pieces. Its row in the journal has packed = 2 and the body "parts:DIGEST".
CREATE TABLE parts (
    run INTEGER NOT NULL,
    digest TEXT NOT NULL, -- the SHA-256 of the whole Zstandard frame, in hex
    number INTEGER NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (run, digest, number)
);

-- Runs that retention has removed, and whose rows are still being deleted.
CREATE TABLE removals (run INTEGER PRIMARY KEY);

-- For `search`: see terms.h. The body is a Zstandard frame.
ALTER TABLE runs ADD COLUMN indexed INTEGER NOT NULL DEFAULT 0;
CREATE TABLE terms (
    run INTEGER NOT NULL,
    session INTEGER NOT NULL,
    kind TEXT NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX terms_by_kind ON terms (kind, run);
