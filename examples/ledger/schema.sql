-- A small general ledger. Its rules are the table's own: rowlift reads them from here.
CREATE TABLE accounts (
    id   serial PRIMARY KEY,
    code text NOT NULL UNIQUE,
    name text NOT NULL
);

CREATE TABLE entries (
    id          serial PRIMARY KEY,
    reference   text NOT NULL UNIQUE,
    booked_on   date NOT NULL,
    source_file text
);

CREATE TABLE entry_lines (
    id         serial PRIMARY KEY,
    entry_id   integer NOT NULL REFERENCES entries,
    account_id integer NOT NULL REFERENCES accounts,
    debit      numeric(12, 2) NOT NULL DEFAULT 0 CHECK (debit >= 0),
    credit     numeric(12, 2) NOT NULL DEFAULT 0 CHECK (credit >= 0),
    memo       text
);
CREATE INDEX ON entry_lines (entry_id);

INSERT INTO accounts (code, name) VALUES
    ('1010', 'Bank'), ('1200', 'Receivables'), ('2150', 'Sales tax due'), ('4100', 'Bicycle sales'), ('6100', 'Rent');
