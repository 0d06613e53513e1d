-- Names this installation, so that several can share one Redis.
CREATE TABLE rowlift.deployment AS SELECT gen_random_uuid() AS id;

CREATE TABLE rowlift.users (
    name          text PRIMARY KEY,
    password_hash text NOT NULL,
    admin         boolean NOT NULL DEFAULT false,
    created_at    timestamptz NOT NULL DEFAULT now()
);

CREATE SEQUENCE rowlift.turns;

CREATE TABLE rowlift.imports (
    id              uuid PRIMARY KEY,
    -- The first half of this import's advisory locks. It starts far from the numbers that applications choose.
    lock_id         integer GENERATED ALWAYS AS IDENTITY (START 1380712449),
    status          text NOT NULL CONSTRAINT status_is_known CHECK (status IN ('uploaded', 'mapped', 'checking',
                        'checked', 'queued', 'processing', 'completed', 'failed', 'cancelled', 'undoing', 'undone')),
    target          text NOT NULL,
    -- The table, or the root of its partitions: imports that share it take turns.
    turn_table      text NOT NULL,
    user_name       text,
    idempotency_key text,
    file_name       text NOT NULL,
    -- Size and checksum; NULL until a two-step upload is confirmed.
    file            jsonb,
    store           text NOT NULL,
    holds_secrets   boolean NOT NULL,
    request         jsonb NOT NULL,
    -- Counts every start, resume and undo, so that a job from an earlier one can tell.
    run             integer NOT NULL DEFAULT 0,
    turn            bigint,
    admitted        boolean NOT NULL DEFAULT false,
    waits_on        uuid,
    waiting_for     text,
    -- What the plan found, and what chunk jobs need from it.
    plan            jsonb,
    work            jsonb,
    -- The plan's figures plus those of all chunks, once the import has ended.
    totals          jsonb,
    error           text,
    question        jsonb,
    halted          boolean NOT NULL DEFAULT false,
    halt_lifted     boolean NOT NULL DEFAULT false,
    undo_from       text CONSTRAINT undo_knows_its_way_back CHECK (status <> 'undoing' OR undo_from IS NOT NULL),
    created_at      timestamptz NOT NULL DEFAULT now(),
    started_at      timestamptz,
    dispatched_at   timestamptz,
    ended_at        timestamptz,
    expired_at      timestamptz,
    CONSTRAINT ended_import_has_ended_at
        CHECK (status NOT IN ('checked', 'completed', 'failed', 'cancelled', 'undone') OR ended_at IS NOT NULL)
);
CREATE INDEX imports_by_age ON rowlift.imports (created_at);
CREATE INDEX imports_by_user ON rowlift.imports (user_name, created_at);
CREATE INDEX imports_under_way ON rowlift.imports (turn) WHERE status IN ('checking', 'queued', 'processing', 'undoing');
CREATE UNIQUE INDEX imports_sent_once ON rowlift.imports (user_name, idempotency_key) WHERE idempotency_key IS NOT NULL;

-- A chunk's row commits with the rows that it wrote. A foreign key would make all chunks lock one import row.
CREATE TABLE rowlift.finished_chunks (
    import_id  uuid NOT NULL,
    chunk      integer NOT NULL,
    created    integer NOT NULL,
    updated    integer NOT NULL,
    unchanged  integer NOT NULL,
    skipped    integer NOT NULL,
    rejected   integer NOT NULL,
    details    jsonb NOT NULL,
    rejects    bytea,
    undo       bytea,
    started_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (import_id, chunk)
);
-- Compressing the undo record would take longer than writing it.
ALTER TABLE rowlift.finished_chunks ALTER undo SET STORAGE EXTERNAL;

CREATE TABLE rowlift.undone_chunks (
    import_id  uuid NOT NULL,
    -- The place in the undo, which takes the finished chunks last to first.
    chunk      integer NOT NULL,
    deleted    integer NOT NULL,
    restored   integer NOT NULL,
    kept       integer NOT NULL,
    gone       integer NOT NULL,
    kept_rows  jsonb NOT NULL,
    -- Columns that triggers changed in updated rows. An undo of an earlier import sees no edit in these.
    stamped    text[] NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (import_id, chunk)
);

-- A job that works outside a transaction shows that it lives by renewing its lease.
CREATE TABLE rowlift.leases (
    import_id uuid NOT NULL,
    task      text NOT NULL,
    holder    uuid NOT NULL,
    until     timestamptz NOT NULL,
    progress  jsonb,
    PRIMARY KEY (import_id, task)
);

CREATE TABLE rowlift.troubles (
    import_id     uuid NOT NULL,
    task          text NOT NULL,
    failures      integer NOT NULL DEFAULT 0,
    -- Tries that never reported back: the worker or its connection died.
    interruptions integer NOT NULL DEFAULT 0,
    PRIMARY KEY (import_id, task)
);

-- Opens a chunk's transaction. Each statement here sees what was committed before it, so a cancel that got the
-- import's lock first is always noticed.
CREATE FUNCTION rowlift.claim_chunk(import uuid, import_lock integer, import_run integer, number integer, undoing boolean)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    current record;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(import_lock, -1);
    SELECT status, run, admitted INTO current FROM rowlift.imports WHERE id = import;
    IF NOT FOUND OR NOT current.admitted OR current.status <> (CASE WHEN undoing THEN 'undoing' ELSE 'processing' END) THEN
        RETURN 'stopped';
    ELSIF current.run <> import_run THEN
        RETURN 'stale';
    ELSIF NOT pg_try_advisory_xact_lock(import_lock, number) THEN
        RETURN 'taken';
    ELSIF undoing THEN
        PERFORM FROM rowlift.undone_chunks WHERE import_id = import AND chunk = number;
    ELSE
        PERFORM FROM rowlift.finished_chunks WHERE import_id = import AND chunk = number;
    END IF;
    RETURN CASE WHEN FOUND THEN 'taken' ELSE 'claimed' END;
END $$;

-- Changes when the table is altered in a way that matters to an import of these columns. The lock that the first
-- statement takes keeps the answer true until the transaction ends.
CREATE FUNCTION rowlift.shape(table_name text, used text[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    relation regclass := to_regclass(table_name);
BEGIN
    IF relation IS NULL THEN
        RETURN 'missing';
    END IF;
    EXECUTE format('SELECT FROM ONLY %s LIMIT 0', relation);
    RETURN hashtextextended(concat(
        ARRAY(SELECT (attname, atttypid, atttypmod, attnotnull, attgenerated) FROM pg_attribute
              WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
                AND (attname = ANY (used) OR attnotnull AND NOT atthasdef AND attidentity = '')
              ORDER BY attname),
        ARRAY(SELECT oid FROM pg_constraint WHERE conrelid = relation AND conparentid = 0 ORDER BY 1),
        ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = relation AND indisunique AND indisvalid ORDER BY 1)) COLLATE "C", 0);
END $$;

-- Applies `expression` to each `cell`. Trying them one by one is slow, so that is left for batches with a bad one.
-- With the year first, a date such as 03/04/2024 inside a range is refused instead of being read month first.
CREATE FUNCTION rowlift.read_cells(cells text[], expression text, OUT results text[], OUT errors text[])
LANGUAGE plpgsql SET DateStyle = 'ISO, YMD' AS $$
DECLARE
    query text := format('SELECT ARRAY(SELECT %s FROM unnest($1) cell)', expression);
    half integer := cardinality(cells) / 2;
BEGIN
    EXECUTE query INTO results USING cells;
    errors := array_fill(NULL::text, ARRAY[cardinality(cells)]);
EXCEPTION WHEN data_exception OR integrity_constraint_violation OR syntax_error_or_access_rule_violation
    OR program_limit_exceeded OR plpgsql_error OR internal_error OR feature_not_supported THEN
    IF half = 0 THEN
        results := ARRAY[NULL];
        errors := ARRAY[SQLERRM];
    ELSE
        SELECT a.results || b.results, a.errors || b.errors INTO results, errors
        FROM rowlift.read_cells(cells[:half], expression) a, rowlift.read_cells(cells[half + 1:], expression) b;
    END IF;
END $$;

-- The zone that an application's connection gets. rowlift's own connections ask for UTC, which hides it.
CREATE FUNCTION rowlift.usual_time_zone() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    zone text;
BEGIN
    SELECT substr(setting, 10) INTO zone FROM pg_db_role_setting, unnest(setconfig) setting
    WHERE setting ILIKE 'timezone=%'
      AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
      AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user))
    ORDER BY setrole = 0, setdatabase = 0;
    IF zone IS NULL AND has_table_privilege('pg_file_settings', 'SELECT')
        AND has_function_privilege('pg_show_all_file_settings()', 'EXECUTE') THEN
        SELECT setting INTO zone FROM pg_file_settings WHERE lower(name) = 'timezone' AND applied;
    END IF;
    -- initdb sets both zones alike.
    RETURN coalesce(zone, current_setting('log_timezone'));
END $$;
