-- Version 1 of the store. docs/formats.md explains it.

-- One for each `run`, enrolled harness, watched cgroup, import or stored replay.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid INTEGER NOT NULL,
    started INTEGER NOT NULL,
    ended INTEGER
);

-- Everything that happened, in order. Run 0 is the store's own.
CREATE TABLE journal (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL,
    session INTEGER NOT NULL, -- its number in the run, or -1
    kind TEXT NOT NULL,
    time INTEGER NOT NULL,    -- microseconds since 1970
    count INTEGER NOT NULL,   -- how many events it stands for
    hash BLOB NOT NULL,
    packed INTEGER NOT NULL,  -- 1: the body is a Zstandard frame
    body BLOB NOT NULL        -- JSON, one object a line
);
CREATE INDEX journal_by_session ON journal (run, session, kind);

-- An index of the journal's `session` rows.
CREATE TABLE sessions (
    run INTEGER NOT NULL,
    number INTEGER NOT NULL,
    name TEXT NOT NULL,
    agent TEXT NOT NULL,
    parent INTEGER,
    started INTEGER NOT NULL,
    PRIMARY KEY (run, number)
) WITHOUT ROWID;
CREATE INDEX sessions_by_name ON sessions (name);

CREATE TRIGGER index_session AFTER INSERT ON journal WHEN new.kind = 'session' BEGIN
    INSERT INTO sessions
    VALUES (new.run, new.session, new.body ->> 'id', new.body ->> 'agent', new.body ->> 'parent', new.time)
    ON CONFLICT DO UPDATE SET name = excluded.name, agent = excluded.agent;
END;

-- The current state of what outlives runs, such as an agent's baseline.
CREATE TABLE state (
    family TEXT NOT NULL,
    name TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (family, name)
);
