-- Tokens and sessions are random, so a plain SHA-256 keeps them safe.
CREATE TABLE rowlift.tokens (
    hash       bytea PRIMARY KEY,
    -- Its first characters, by which it is listed and removed.
    id         text NOT NULL UNIQUE,
    user_name  text NOT NULL REFERENCES rowlift.users ON DELETE CASCADE,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE rowlift.sessions (
    hash       bytea PRIMARY KEY,
    user_name  text NOT NULL REFERENCES rowlift.users ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);

CREATE TABLE rowlift.sign_in_attempts (
    -- A name or an address, hashed: people do type their password as their name.
    subject  bytea PRIMARY KEY,
    attempts integer NOT NULL,
    until    timestamptz NOT NULL
);

-- What a user last chose for a header.
CREATE TABLE rowlift.remembered_mappings (
    user_name text NOT NULL REFERENCES rowlift.users ON DELETE CASCADE,
    target    text NOT NULL,
    -- Hashed: a row of secrets may have been taken for the header.
    header    bytea NOT NULL,
    -- Empty for a column that was left out.
    field     text NOT NULL,
    PRIMARY KEY (user_name, target, header)
);

-- The hash of the secret in the URL to which a two-step upload is put, where the store is a folder.
ALTER TABLE rowlift.imports ADD upload_key bytea, ADD upload_key_until timestamptz;

-- For /metrics.
ALTER TABLE rowlift.finished_chunks ADD finished_at timestamptz NOT NULL DEFAULT clock_timestamp();
ALTER TABLE rowlift.imports ADD recoveries integer NOT NULL DEFAULT 0;
