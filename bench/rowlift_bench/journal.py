"""A ledger: balanced entries of four lines, whose accounts the file names by code."""

from .job import File, Job, Snapshot
from .table import SESSION_BY_HAND, Rows, chance, money, one_of, scattered

ACCOUNTS = 500
LINES_PER_ENTRY = 4

SCHEMA = f"""
CREATE TABLE accounts (id serial PRIMARY KEY, code text NOT NULL UNIQUE);
INSERT INTO accounts (code) SELECT 1000 + 10 * i FROM generate_series(0, {ACCOUNTS - 1}) i;
VACUUM ANALYZE accounts;
CREATE TABLE entries (id bigserial PRIMARY KEY, name text NOT NULL UNIQUE, entry_date date NOT NULL);
CREATE TABLE lines (
    id bigserial PRIMARY KEY,
    entry_id bigint NOT NULL REFERENCES entries,
    account_id integer NOT NULL REFERENCES accounts,
    debit numeric(12,2) NOT NULL DEFAULT 0,
    credit numeric(12,2) NOT NULL DEFAULT 0,
    memo text
);
CREATE INDEX ON lines (entry_id);
"""

CONFIG = """
[targets.journal]
table = "entries"
key = ["name"]
mode = "insert"
all_or_nothing = true
[targets.journal.lines]
table = "lines"
balance = ["debit", "credit"]
[targets.journal.lines.fields]
account_id = { aliases = ["account"], lookup = "accounts.code" }
"""

# It neither checks the balance nor keeps the lines in the file's order; rowlift does both.
BY_HAND = f"""{SESSION_BY_HAND}
BEGIN;
CREATE TEMP TABLE incoming (
    name text, entry_date date, account text, debit numeric(12,2), credit numeric(12,2), memo text
) ON COMMIT DROP;
\\copy incoming FROM '{{file}}' (FORMAT csv, HEADER)
ANALYZE incoming;
INSERT INTO entries (name, entry_date) SELECT name, min(entry_date) FROM incoming GROUP BY name;
ANALYZE entries;
INSERT INTO lines (entry_id, account_id, debit, credit, memo)
SELECT e.id, a.id, coalesce(debit, 0), coalesce(credit, 0), memo
FROM incoming i JOIN entries e USING (name) LEFT JOIN accounts a ON a.code = i.account;
COMMIT;
"""

RESULT = """SELECT name, entry_date, account_id, debit, credit, memo
    FROM entries e FULL JOIN lines l ON l.entry_id = e.id"""


def job(lines: int) -> Job:
    rows = Rows(max(lines // LINES_PER_ENTRY, 1) * LINES_PER_ENTRY, number="i - 1")
    entry, pair = f"(n / {LINES_PER_ENTRY})", "(n / 2)"
    amount = money(f"1 + {chance(1, 1_000_000, of=pair)}")
    columns = (
        f"'JE-' || lpad({scattered(10**10, of=entry)}::text, 10, '0') AS name",
        f"date '2024-01-01' + {chance(2, 366, of=entry)} AS entry_date",
        f"1000 + 10 * {chance(3, ACCOUNTS)} AS account",
        f"CASE n % 2 WHEN 0 THEN {amount} END AS debit",
        f"CASE n % 2 WHEN 1 THEN {amount} END AS credit",
        f"{one_of(4, 'Rent', 'Wages', 'Freight, inbound', 'Invoice')} || ' ' || {chance(5, 100_000)} AS memo",
    )
    return Job(Snapshot(SCHEMA), File(rows.select(columns)), rows.count, "journal", BY_HAND, RESULT, config=CONFIG)
