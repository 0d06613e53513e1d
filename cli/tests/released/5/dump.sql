SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA rowlift;
CREATE FUNCTION rowlift.claim_chunk(import uuid, import_lock integer, import_run integer, number integer, undoing boolean) RETURNS text
    LANGUAGE plpgsql
    AS $$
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
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE rowlift.deliveries (
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    import_id uuid NOT NULL,
    line bigint NOT NULL,
    sender uuid NOT NULL,
    row_id uuid,
    key text NOT NULL,
    version smallint NOT NULL,
    payload text NOT NULL,
    refused boolean DEFAULT false NOT NULL,
    tries integer DEFAULT 0 NOT NULL,
    due_at timestamp with time zone DEFAULT now() NOT NULL,
    answer text,
    CONSTRAINT refusal_has_an_answer CHECK (((answer IS NOT NULL) OR (NOT refused)))
);
CREATE FUNCTION rowlift.deliveries_of(import uuid) RETURNS SETOF rowlift.deliveries
    LANGUAGE sql STABLE
    AS $$
    SELECT * FROM rowlift.deliveries WHERE import_id = import OR sender = import
$$;
CREATE FUNCTION rowlift.delivery_standing(import uuid) RETURNS json
    LANGUAGE sql STABLE
    AS $$
    SELECT json_build_object(
        'delivered', coalesce((SELECT count FROM rowlift.delivered WHERE import_id = import), 0),
        'pending', count(*) FILTER (WHERE NOT refused),
        'failed', count(*) FILTER (WHERE refused),
        'refusal', min(answer) FILTER (WHERE refused),
        'setback', min(answer) FILTER (WHERE NOT refused AND tries > 0))
    FROM rowlift.deliveries_of(import)
$$;
CREATE TABLE rowlift.imports (
    id uuid NOT NULL,
    lock_id integer NOT NULL,
    status text NOT NULL,
    target text NOT NULL,
    turn_table text NOT NULL,
    user_name text,
    idempotency_key text,
    file_name text NOT NULL,
    file jsonb,
    store text NOT NULL,
    holds_secrets boolean NOT NULL,
    request jsonb NOT NULL,
    run integer DEFAULT 0 NOT NULL,
    turn bigint,
    admitted boolean DEFAULT false NOT NULL,
    waits_on uuid,
    waiting_for text,
    plan jsonb,
    work jsonb,
    totals jsonb,
    error text,
    question jsonb,
    halted boolean DEFAULT false NOT NULL,
    halt_lifted boolean DEFAULT false NOT NULL,
    undo_from text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    started_at timestamp with time zone,
    dispatched_at timestamp with time zone,
    ended_at timestamp with time zone,
    expired_at timestamp with time zone,
    upload_key bytea,
    upload_key_until timestamp with time zone,
    recoveries integer DEFAULT 0 NOT NULL,
    run_began_at timestamp with time zone,
    CONSTRAINT ended_import_has_ended_at CHECK (((status <> ALL (ARRAY['checked'::text, 'completed'::text, 'failed'::text, 'cancelled'::text, 'undone'::text])) OR (ended_at IS NOT NULL))),
    CONSTRAINT status_is_known CHECK ((status = ANY (ARRAY['uploaded'::text, 'mapped'::text, 'checking'::text, 'checked'::text, 'queued'::text, 'processing'::text, 'completed'::text, 'failed'::text, 'cancelled'::text, 'undoing'::text, 'undone'::text]))),
    CONSTRAINT undo_knows_its_way_back CHECK (((status <> 'undoing'::text) OR (undo_from IS NOT NULL)))
);
COMMENT ON COLUMN rowlift.imports.work IS 'The recipe and the chunks. A document in them may be a header alone';
CREATE FUNCTION rowlift.idle_since(import rowlift.imports) RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    AS $$
    SELECT greatest(import.created_at, import.started_at, import.run_began_at,
        (SELECT max(least(until, now())) FROM rowlift.leases WHERE import_id = import.id),
        (SELECT max(finished_at) FROM rowlift.finished_chunks WHERE import_id = import.id),
        (SELECT max(started_at) FROM rowlift.undone_chunks WHERE import_id = import.id),
        (SELECT max(now()) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 AND classid = import.lock_id::oid
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())))
$$;
CREATE FUNCTION rowlift.read_cells(cells text[], expression text, OUT results text[], OUT errors text[]) RETURNS record
    LANGUAGE plpgsql
    SET "DateStyle" TO 'ISO, YMD'
    AS $_$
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
END $_$;
CREATE FUNCTION rowlift.shape(table_name text, used text[]) RETURNS text
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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
CREATE FUNCTION rowlift.usual_setting(wanted text) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    usual text;
BEGIN
    SELECT substr(setting, length(wanted) + 2) INTO usual FROM pg_db_role_setting, unnest(setconfig) setting
    WHERE setting ILIKE wanted || '=%'
      AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
      AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user))
    ORDER BY setrole = 0, setdatabase = 0;
    IF usual IS NULL AND has_table_privilege('pg_file_settings', 'SELECT')
        AND has_function_privilege('pg_show_all_file_settings()', 'EXECUTE') THEN
        SELECT setting INTO usual FROM pg_file_settings WHERE name ILIKE wanted AND applied;
    END IF;
    RETURN usual;
END $$;
CREATE TABLE public.bins (
    code text NOT NULL,
    load integer,
    CONSTRAINT bins_load_check CHECK ((load <> 7))
);
CREATE TABLE public.entries (
    id integer NOT NULL,
    name text NOT NULL
);
CREATE SEQUENCE public.entries_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.entries_id_seq OWNED BY public.entries.id;
CREATE TABLE public.lines (
    id integer NOT NULL,
    entry_id integer NOT NULL,
    amount numeric(8,2)
);
CREATE SEQUENCE public.lines_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.lines_id_seq OWNED BY public.lines.id;
CREATE TABLE public.numbers (
    n integer NOT NULL
);
CREATE TABLE rowlift.delivered (
    import_id uuid NOT NULL,
    count bigint NOT NULL
);
CREATE TABLE rowlift.deployment (
    id uuid
);
CREATE TABLE rowlift.finished_chunks (
    import_id uuid NOT NULL,
    chunk integer NOT NULL,
    created integer NOT NULL,
    updated integer NOT NULL,
    unchanged integer NOT NULL,
    skipped integer NOT NULL,
    rejected integer NOT NULL,
    details jsonb NOT NULL,
    rejects bytea,
    undo bytea,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    finished_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);
ALTER TABLE ONLY rowlift.finished_chunks ALTER COLUMN undo SET STORAGE EXTERNAL;
COMMENT ON COLUMN rowlift.finished_chunks.undo IS 'The undo record: its first byte is its version';
ALTER TABLE rowlift.imports ALTER COLUMN lock_id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME rowlift.imports_lock_id_seq
    START WITH 1380712449
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE rowlift.leases (
    import_id uuid NOT NULL,
    task text NOT NULL,
    holder uuid NOT NULL,
    until timestamp with time zone NOT NULL,
    progress jsonb
);
CREATE TABLE rowlift.migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE rowlift.remembered_mappings (
    user_name text NOT NULL,
    target text NOT NULL,
    header bytea NOT NULL,
    field text NOT NULL
);
CREATE TABLE rowlift.sessions (
    hash bytea NOT NULL,
    user_name text NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
CREATE TABLE rowlift.sign_in_attempts (
    subject bytea NOT NULL,
    attempts integer NOT NULL,
    until timestamp with time zone NOT NULL
);
CREATE TABLE rowlift.tokens (
    hash bytea NOT NULL,
    id text NOT NULL,
    user_name text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE rowlift.troubles (
    import_id uuid NOT NULL,
    task text NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    interruptions integer DEFAULT 0 NOT NULL
);
CREATE SEQUENCE rowlift.turns
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE rowlift.undone_chunks (
    import_id uuid NOT NULL,
    chunk integer NOT NULL,
    deleted integer NOT NULL,
    restored integer NOT NULL,
    kept integer NOT NULL,
    gone integer NOT NULL,
    kept_rows jsonb NOT NULL,
    stamped text[] NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE rowlift.users (
    name text NOT NULL,
    password_hash text NOT NULL,
    admin boolean DEFAULT false NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE ONLY public.entries ALTER COLUMN id SET DEFAULT nextval('public.entries_id_seq'::regclass);
ALTER TABLE ONLY public.lines ALTER COLUMN id SET DEFAULT nextval('public.lines_id_seq'::regclass);
COPY public.bins (code, load) FROM stdin;
Ä1	3
Ä2	4
old	2
\.
COPY public.entries (id, name) FROM stdin;
1	rent
2	fuel
\.
COPY public.lines (id, entry_id, amount) FROM stdin;
3	2	5.00
4	1	2.00
5	1	-2.00
\.
COPY public.numbers (n) FROM stdin;
1001
1002
1003
1004
1005
1006
1007
1008
1009
1010
\.
COPY rowlift.delivered (import_id, count) FROM stdin;
\.
COPY rowlift.deliveries (id, import_id, line, sender, row_id, key, version, payload, refused, tries, due_at, answer) FROM stdin;
\.
COPY rowlift.deployment (id) FROM stdin;
ddd7f14b-5db5-4e00-a059-46d9fe1c64d6
\.
COPY rowlift.finished_chunks (import_id, chunk, created, updated, unchanged, skipped, rejected, details, rejects, undo, started_at, finished_at) FROM stdin;
2ca7af7d-81dc-4a2a-b38a-362cd0bcae8e	0	2	1	0	0	1	{"rows": {"created": 2, "skipped": 0, "updated": 1, "rejected": 1, "unchanged": 0}, "changes": {"load": 1}, "differing": 0, "documents": {"created": 0, "skipped": 0, "updated": 0, "rejected": 0, "unchanged": 0}}	\\x010106060101046c6f61640101371a616761696e7374207468652072756c65206c6f6164203c3e203700	\\x0328b52ffd204c6102000404636f6465046c6f616404786d696e046374696402000100000000000201046f6c64090101010131013200000001030004c3843109b72b66e52d8df61d01040202320925d5595949fa03be	2027-01-08 11:16:22.220029+00	2027-01-08 11:16:22.232894+00
1fd52d1c-1cad-4252-acd7-7141d0bcae8e	0	2	0	0	0	0	{"rows": {"created": 2, "skipped": 0, "updated": 0, "rejected": 0, "unchanged": 0}, "changes": {}, "differing": 0, "documents": {"created": 1, "skipped": 0, "updated": 0, "rejected": 0, "unchanged": 0}}	\N	\\x0328b52ffd206f79030004046e616d6502696404786d696e046374696401000606616d6f756e7402696408656e7472795f6964046374696404786d696e087461626c656f6964010000000002020572656e740900a5ff8a9b9c8c89fb1900000102c8b9a6da8cf7d89fff010000c1e29a9497bad5a8f9010000	2027-01-08 11:16:22.319829+00	2027-01-08 11:16:22.322151+00
3d71ba64-4069-481f-9a87-d67cd0bcae8e	0	1	2	0	0	0	{"rows": {"created": 1, "skipped": 0, "updated": 2, "rejected": 0, "unchanged": 0}, "changes": {"lines": 2}, "differing": 0, "documents": {"created": 1, "skipped": 0, "updated": 1, "rejected": 0, "unchanged": 0}}	\N	\\x0328b52ffd20bf6d0500d40904046e616d6502696404786d696e046374696401000606616d6f756e7402696408656e7472795f6964087461626c656f696401000000000401056675656c0900b6b6d0a5cdaedef5ef0100000101c684addbefa3b8927e00000002020572656e74090100021a312e3030093109310928302c31290931303932093136383630091b2d32320102bdc1f58c8abbace1fe0100009c8db5f189fdce817e00000500e00898cb7ede21d56c5c9865	2027-01-08 11:16:22.403751+00	2027-01-08 11:16:22.409033+00
dff2d2a8-5ed9-4505-b225-c9f4d0bcae8e	1	10	0	0	0	0	{"rows": {"created": 10, "skipped": 0, "updated": 0, "rejected": 0, "unchanged": 0}, "changes": {}, "differing": 0, "documents": {"created": 0, "skipped": 0, "updated": 0, "rejected": 0, "unchanged": 0}}	\N	\\x0203016e04786d696e046374696401000000000001ea070005313030310988752dfac4b5572701eb07030232099ae853ee2f578b1c01ec0703023309f07b9bf51c727aa501ed0703023409b05be6fe303ce6c801ee07030235093a85af4d9d06427701ef0703023609284fd6ea28b24a9701f00703023709d4b975a97608119001f10703023809e3fb76214651f36b01f20703023909cb901cf815a77b1301f307020331300914a0645102bab943	2027-01-08 11:16:22.483223+00	2027-01-08 11:16:22.485539+00
\.
COPY rowlift.imports (id, lock_id, status, target, turn_table, user_name, idempotency_key, file_name, file, store, holds_secrets, request, run, turn, admitted, waits_on, waiting_for, plan, work, totals, error, question, halted, halt_lifted, undo_from, created_at, started_at, dispatched_at, ended_at, expired_at, upload_key, upload_key_until, recoveries, run_began_at) FROM stdin;
2ca7af7d-81dc-4a2a-b38a-362cd0bcae8e	1380712449	completed	bins	public.bins	\N	\N	bins.csv	{"bytes": 45, "checksum": 717054540753572562}	elsewhere:/files	f	{"target": {"name": "bins", "lines": null, "table": "bins", "users": null, "before": null, "fields": {}, "notify": null, "columns": [], "presets": {"key": [], "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": null, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "before_undo": null, "description": null, "after_create": null, "strip_quotes": false, "skip_rows_without_key": false}, "options": {"key": [], "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": false, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "restricted": false}	1	1	f	\N	\N	{"run": 1, "rows": 5, "lanes": 16, "notes": [], "chunks": 1, "layout": {"json": [], "text": [0], "fields": {"0": "code", "1": "load"}, "visible": null, "readings": {}, "max_bytes": 10737418240, "known_names": ["code", "load"]}, "sample": [], "failure": null, "options": {"key": [], "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": false, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "read_as": {"format": "csv", "encoding": "UTF-8", "delimiter": ",", "header_row": 1}, "rejects": {"name": "rejects-1f458f22-3526-471e-aaba-102343c92125", "fingerprint": {"bytes": 34, "checksum": 11081580353038299326}}, "settled": {"figures": {"rows": {"created": 0, "skipped": 0, "updated": 0, "rejected": 1, "unchanged": 0}, "changes": {}, "differing": 0, "documents": {"created": 0, "skipped": 0, "updated": 0, "rejected": 0, "unchanged": 0}}, "problems": [{"rows": 1, "column": "load", "values": [{"rows": 1, "lines": [5], "value": "many"}], "message": "not a number"}], "finished_chunks": 0, "problems_truncated": false}, "has_documents": false, "ignored_columns": []}	{"chunks": [{"rows": 4, "bytes": {"end": 63, "start": 0}, "checksum": 4263231716467317093}], "recipe": {"key": {"names": ["bins_pkey"], "parts": [{"sql": "code", "column": "code", "equals": "OPERATOR(pg_catalog.=)", "collation": null, "type_name": "text", "deterministic": true}], "columns": ["code"], "primary": true, "condition": null, "nulls_equal": false}, "main": {"given": 2, "shape": "-3345838253135221886", "table": {"oid": 16840, "checks": [{"sql": "load <> 7", "name": "bins_load_check", "columns": ["load"], "spares_older_rows": false}], "columns": [{"base": {"name": "text", "labels": null, "modifier": -1}, "name": "code", "domain": null, "default": null, "element": null, "computed": null, "not_null": true, "readable": true, "sequence": null, "sql_type": "text", "bare_type": "text", "collation": null, "updatable": true, "next_value": null, "serial_max": null, "declared_type": "text", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, {"base": {"name": "int4", "labels": null, "modifier": -1}, "name": "load", "domain": null, "default": null, "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "integer", "bare_type": "integer", "collation": null, "updatable": true, "next_value": null, "serial_max": null, "declared_type": "integer", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}], "indexes": [{"names": ["bins_pkey"], "parts": [{"sql": "code", "column": "code", "equals": "OPERATOR(pg_catalog.=)", "collation": null, "type_name": "text", "deterministic": true}], "columns": ["code"], "primary": true, "condition": null, "nulls_equal": false}], "relation": {"sql": "public.bins", "name": "bins", "readable": true, "partitioned": false, "row_security": false}, "has_rules": false, "referrers": [], "foreign_keys": [], "has_triggers": false, "partitioning": null, "takes_binary": true, "has_exclusions": false, "has_deferrables": false, "depends_on_order": false, "triggers_before_insert": false, "triggers_before_update": false, "has_partition_constraints": false}, "fields": [{"fill": "Required", "hash": null, "kind": {"Text": {"padded": false, "max_chars": null}}, "name": "code", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "text", "labels": null, "modifier": -1}, "name": "code", "domain": null, "default": null, "element": null, "computed": null, "not_null": true, "readable": true, "sequence": null, "sql_type": "text", "bare_type": "text", "collation": null, "updatable": true, "next_value": null, "serial_max": null, "declared_type": "text", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": true, "is_key": true, "lookup": null, "source": {"File": 0}, "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": {"Known": "\\\\N"}, "hash": null, "kind": {"Integer": {"max": 2147483647, "min": -2147483648}}, "name": "load", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "int4", "labels": null, "modifier": -1}, "name": "load", "domain": null, "default": null, "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "integer", "bare_type": "integer", "collation": null, "updatable": true, "next_value": null, "serial_max": null, "declared_type": "integer", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": {"File": 1}, "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": "Varying", "hash": null, "kind": "Other", "name": "xmin", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "xid", "labels": null, "modifier": -1}, "name": "xmin", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "xid", "bare_type": "xid", "collation": null, "updatable": false, "next_value": null, "serial_max": null, "declared_type": "", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": "Varying", "hash": null, "kind": "Other", "name": "ctid", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "tid", "labels": null, "modifier": -1}, "name": "ctid", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "tid", "bare_type": "tid", "collation": null, "updatable": false, "next_value": null, "serial_max": null, "declared_type": "", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}]}, "zone": "Etc/UTC", "lines": null, "notes": [], "target": {"name": "bins", "lines": null, "table": "bins", "users": null, "before": null, "fields": {}, "notify": null, "columns": [], "presets": {"key": [], "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": null, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "before_undo": null, "description": null, "after_create": null, "strip_quotes": false, "skip_rows_without_key": false}, "options": {"key": [], "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": false, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "identity": {"names": ["bins_pkey"], "parts": [{"sql": "code", "column": "code", "equals": "OPERATOR(pg_catalog.=)", "collation": null, "type_name": "text", "deterministic": true}], "columns": ["code"], "primary": true, "condition": null, "nulls_equal": false}, "puts_day_first": false, "ignored_columns": []}, "prepared": "prepared-1f458f22-3526-471e-aaba-102343c92125", "table_was_empty": false}	{"figures": {"rows": {"created": 2, "skipped": 0, "updated": 1, "rejected": 2, "unchanged": 0}, "changes": {"load": 1}, "differing": 0, "documents": {"created": 0, "skipped": 0, "updated": 0, "rejected": 0, "unchanged": 0}}, "problems": [{"rows": 1, "column": "load", "values": [{"rows": 1, "lines": [5], "value": "many"}], "message": "not a number"}, {"rows": 1, "column": "load", "values": [{"rows": 1, "lines": [6], "value": "7"}], "message": "against the rule load <> 7"}], "finished_chunks": 1, "problems_truncated": false}	\N	\N	f	f	\N	2027-01-08 11:16:22.165997+00	2027-01-08 11:16:22.168952+00	2027-01-08 11:16:22.215692+00	2027-01-08 11:16:22.234067+00	\N	\N	\N	0	2027-01-08 11:16:22.168952+00
1fd52d1c-1cad-4252-acd7-7141d0bcae8e	1380712450	completed	journal	public.entries	\N	\N	first.csv	{"bytes": 27, "checksum": 3254770676107847810}	elsewhere:/files	f	{"target": {"name": "journal", "lines": {"table": "lines", "fields": {}, "balance": null, "columns": [], "skip_zero": []}, "table": "entries", "users": null, "before": null, "fields": {}, "notify": null, "columns": [], "presets": {"key": "name", "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": null, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "before_undo": null, "description": null, "after_create": null, "strip_quotes": false, "skip_rows_without_key": false}, "options": {"key": [], "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": false, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "restricted": false}	1	2	f	\N	\N	{"run": 1, "rows": 2, "lanes": 16, "notes": [], "chunks": 1, "layout": {"json": [], "text": [0], "fields": {"0": "name", "1": "amount"}, "visible": null, "readings": {}, "max_bytes": 10737418240, "known_names": ["amount", "id", "name"]}, "sample": [], "failure": null, "options": {"key": "name", "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": false, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "read_as": {"format": "csv", "encoding": "UTF-8", "delimiter": ",", "header_row": 1}, "rejects": null, "settled": {"figures": {"rows": {"created": 0, "skipped": 0, "updated": 0, "rejected": 0, "unchanged": 0}, "changes": {}, "differing": 0, "documents": {"created": 0, "skipped": 0, "updated": 0, "rejected": 0, "unchanged": 0}}, "problems": [], "finished_chunks": 0, "problems_truncated": false}, "has_documents": true, "ignored_columns": []}	{"chunks": [{"rows": 2, "bytes": {"end": 31, "start": 0}, "checksum": 7252343287519186836}], "recipe": {"key": {"names": ["entries_name_key"], "parts": [{"sql": "name", "column": "name", "equals": "OPERATOR(pg_catalog.=)", "collation": null, "type_name": "text", "deterministic": true}], "columns": ["name"], "primary": false, "condition": null, "nulls_equal": false}, "main": {"given": 1, "shape": "4883471416304169592", "table": {"oid": 16849, "checks": [], "columns": [{"base": {"name": "int4", "labels": null, "modifier": -1}, "name": "id", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": true, "readable": true, "sequence": "public.entries_id_seq", "sql_type": "integer", "bare_type": "integer", "collation": null, "updatable": true, "next_value": "nextval('entries_id_seq'::regclass)", "serial_max": 2147483647, "declared_type": "integer", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, {"base": {"name": "text", "labels": null, "modifier": -1}, "name": "name", "domain": null, "default": null, "element": null, "computed": null, "not_null": true, "readable": true, "sequence": null, "sql_type": "text", "bare_type": "text", "collation": null, "updatable": true, "next_value": null, "serial_max": null, "declared_type": "text", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}], "indexes": [{"names": ["entries_pkey"], "parts": [{"sql": "id", "column": "id", "equals": "OPERATOR(pg_catalog.=)", "collation": null, "type_name": "int4", "deterministic": true}], "columns": ["id"], "primary": true, "condition": null, "nulls_equal": false}, {"names": ["entries_name_key"], "parts": [{"sql": "name", "column": "name", "equals": "OPERATOR(pg_catalog.=)", "collation": null, "type_name": "text", "deterministic": true}], "columns": ["name"], "primary": false, "condition": null, "nulls_equal": false}], "relation": {"sql": "public.entries", "name": "entries", "readable": true, "partitioned": false, "row_security": false}, "has_rules": false, "referrers": [{"name": "lines_entry_id_fkey", "other": {"sql": "public.lines", "name": "lines", "readable": true, "partitioned": false, "row_security": false}, "clears": false, "equals": [], "columns": ["id"], "follows": false, "cascades": false, "comparison": "referred.id::integer OPERATOR(pg_catalog.=) referring.entry_id::integer", "deferrable": false, "is_unenforced": false, "matches_fully": false, "other_columns": ["entry_id"]}], "foreign_keys": [], "has_triggers": false, "partitioning": null, "takes_binary": true, "has_exclusions": false, "has_deferrables": false, "depends_on_order": false, "triggers_before_insert": false, "triggers_before_update": false, "has_partition_constraints": false}, "fields": [{"fill": "Required", "hash": null, "kind": {"Text": {"padded": false, "max_chars": null}}, "name": "name", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "text", "labels": null, "modifier": -1}, "name": "name", "domain": null, "default": null, "element": null, "computed": null, "not_null": true, "readable": true, "sequence": null, "sql_type": "text", "bare_type": "text", "collation": null, "updatable": true, "next_value": null, "serial_max": null, "declared_type": "text", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": true, "lookup": null, "source": {"File": 0}, "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": "Varying", "hash": null, "kind": {"Integer": {"max": 2147483647, "min": -2147483648}}, "name": "id", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "int4", "labels": null, "modifier": -1}, "name": "id", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": true, "readable": true, "sequence": "public.entries_id_seq", "sql_type": "integer", "bare_type": "integer", "collation": null, "updatable": true, "next_value": "nextval('entries_id_seq'::regclass)", "serial_max": 2147483647, "declared_type": "integer", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": "Varying", "hash": null, "kind": "Other", "name": "xmin", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "xid", "labels": null, "modifier": -1}, "name": "xmin", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "xid", "bare_type": "xid", "collation": null, "updatable": false, "next_value": null, "serial_max": null, "declared_type": "", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": "Varying", "hash": null, "kind": "Other", "name": "ctid", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "tid", "labels": null, "modifier": -1}, "name": "ctid", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "tid", "bare_type": "tid", "collation": null, "updatable": false, "next_value": null, "serial_max": null, "declared_type": "", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}]}, "zone": "Etc/UTC", "lines": {"link": {"name": "lines_entry_id_fkey", "other": {"sql": "public.entries", "name": "entries", "readable": true, "partitioned": false, "row_security": false}, "clears": false, "equals": ["OPERATOR(pg_catalog.=)"], "columns": ["entry_id"], "follows": false, "cascades": false, "comparison": "referred.id::integer OPERATOR(pg_catalog.=) referring.entry_id::integer", "deferrable": false, "is_unenforced": false, "matches_fully": false, "other_columns": ["id"]}, "part": {"given": 1, "shape": "-5691072871660136873", "table": {"oid": 16860, "checks": [], "columns": [{"base": {"name": "int4", "labels": null, "modifier": -1}, "name": "id", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": true, "readable": true, "sequence": "public.lines_id_seq", "sql_type": "integer", "bare_type": "integer", "collation": null, "updatable": true, "next_value": "nextval('lines_id_seq'::regclass)", "serial_max": 2147483647, "declared_type": "integer", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, {"base": {"name": "int4", "labels": null, "modifier": -1}, "name": "entry_id", "domain": null, "default": null, "element": null, "computed": null, "not_null": true, "readable": true, "sequence": null, "sql_type": "integer", "bare_type": "integer", "collation": null, "updatable": true, "next_value": null, "serial_max": null, "declared_type": "integer", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, {"base": {"name": "numeric", "labels": null, "modifier": 524294}, "name": "amount", "domain": null, "default": null, "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "numeric(8,2)", "bare_type": "numeric", "collation": null, "updatable": true, "next_value": null, "serial_max": null, "declared_type": "numeric(8,2)", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}], "indexes": [{"names": ["lines_pkey"], "parts": [{"sql": "id", "column": "id", "equals": "OPERATOR(pg_catalog.=)", "collation": null, "type_name": "int4", "deterministic": true}], "columns": ["id"], "primary": true, "condition": null, "nulls_equal": false}], "relation": {"sql": "public.lines", "name": "lines", "readable": true, "partitioned": false, "row_security": false}, "has_rules": false, "referrers": [], "foreign_keys": [{"name": "lines_entry_id_fkey", "other": {"sql": "public.entries", "name": "entries", "readable": true, "partitioned": false, "row_security": false}, "clears": false, "equals": ["OPERATOR(pg_catalog.=)"], "columns": ["entry_id"], "follows": false, "cascades": false, "comparison": "referred.id::integer OPERATOR(pg_catalog.=) referring.entry_id::integer", "deferrable": false, "is_unenforced": false, "matches_fully": false, "other_columns": ["id"]}], "has_triggers": false, "partitioning": null, "takes_binary": true, "has_exclusions": false, "has_deferrables": false, "depends_on_order": false, "triggers_before_insert": false, "triggers_before_update": false, "has_partition_constraints": false}, "fields": [{"fill": {"Known": "\\\\N"}, "hash": null, "kind": {"Decimal": {"scale": 2, "precision": 8}}, "name": "amount", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "numeric", "labels": null, "modifier": 524294}, "name": "amount", "domain": null, "default": null, "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "numeric(8,2)", "bare_type": "numeric", "collation": null, "updatable": true, "next_value": null, "serial_max": null, "declared_type": "numeric(8,2)", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": {"File": 1}, "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": "Varying", "hash": null, "kind": {"Integer": {"max": 2147483647, "min": -2147483648}}, "name": "id", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "int4", "labels": null, "modifier": -1}, "name": "id", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": true, "readable": true, "sequence": "public.lines_id_seq", "sql_type": "integer", "bare_type": "integer", "collation": null, "updatable": true, "next_value": "nextval('lines_id_seq'::regclass)", "serial_max": 2147483647, "declared_type": "integer", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": {"Known": "\\\\N"}, "hash": null, "kind": {"Integer": {"max": 2147483647, "min": -2147483648}}, "name": "entry_id", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "int4", "labels": null, "modifier": -1}, "name": "entry_id", "domain": null, "default": null, "element": null, "computed": null, "not_null": true, "readable": true, "sequence": null, "sql_type": "integer", "bare_type": "integer", "collation": null, "updatable": true, "next_value": null, "serial_max": null, "declared_type": "integer", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": "Varying", "hash": null, "kind": "Other", "name": "ctid", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "tid", "labels": null, "modifier": -1}, "name": "ctid", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "tid", "bare_type": "tid", "collation": null, "updatable": false, "next_value": null, "serial_max": null, "declared_type": "", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": "Varying", "hash": null, "kind": "Other", "name": "xmin", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "xid", "labels": null, "modifier": -1}, "name": "xmin", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "xid", "bare_type": "xid", "collation": null, "updatable": false, "next_value": null, "serial_max": null, "declared_type": "", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": "Varying", "hash": null, "kind": "Other", "name": "tableoid", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "oid", "labels": null, "modifier": -1}, "name": "tableoid", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "oid", "bare_type": "oid", "collation": null, "updatable": false, "next_value": null, "serial_max": null, "declared_type": "", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}]}}, "notes": [], "target": {"name": "journal", "lines": {"table": "lines", "fields": {}, "balance": null, "columns": [], "skip_zero": []}, "table": "entries", "users": null, "before": null, "fields": {}, "notify": null, "columns": [], "presets": {"key": "name", "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": null, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "before_undo": null, "description": null, "after_create": null, "strip_quotes": false, "skip_rows_without_key": false}, "options": {"key": "name", "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": false, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "identity": {"names": ["entries_name_key"], "parts": [{"sql": "name", "column": "name", "equals": "OPERATOR(pg_catalog.=)", "collation": null, "type_name": "text", "deterministic": true}], "columns": ["name"], "primary": false, "condition": null, "nulls_equal": false}, "puts_day_first": false, "ignored_columns": []}, "prepared": "prepared-996933f6-5d7a-4e62-a9a7-404df277f036", "table_was_empty": true}	{"figures": {"rows": {"created": 2, "skipped": 0, "updated": 0, "rejected": 0, "unchanged": 0}, "changes": {}, "differing": 0, "documents": {"created": 1, "skipped": 0, "updated": 0, "rejected": 0, "unchanged": 0}}, "problems": [], "finished_chunks": 1, "problems_truncated": false}	\N	\N	f	f	\N	2027-01-08 11:16:22.264899+00	2027-01-08 11:16:22.267465+00	2027-01-08 11:16:22.316085+00	2027-01-08 11:16:22.323203+00	\N	\N	\N	0	2027-01-08 11:16:22.267465+00
3d71ba64-4069-481f-9a87-d67cd0bcae8e	1380712451	completed	journal	public.entries	\N	\N	second.csv	{"bytes": 34, "checksum": 3210245085960949165}	elsewhere:/files	f	{"target": {"name": "journal", "lines": {"table": "lines", "fields": {}, "balance": null, "columns": [], "skip_zero": []}, "table": "entries", "users": null, "before": null, "fields": {}, "notify": null, "columns": [], "presets": {"key": "name", "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": null, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "before_undo": null, "description": null, "after_create": null, "strip_quotes": false, "skip_rows_without_key": false}, "options": {"key": [], "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": false, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "restricted": false}	1	3	f	\N	\N	{"run": 1, "rows": 3, "lanes": 16, "notes": [], "chunks": 1, "layout": {"json": [], "text": [0], "fields": {"0": "name", "1": "amount"}, "visible": null, "readings": {}, "max_bytes": 10737418240, "known_names": ["amount", "id", "name"]}, "sample": [], "failure": null, "options": {"key": "name", "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": false, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "read_as": {"format": "csv", "encoding": "UTF-8", "delimiter": ",", "header_row": 1}, "rejects": null, "settled": {"figures": {"rows": {"created": 0, "skipped": 0, "updated": 0, "rejected": 0, "unchanged": 0}, "changes": {}, "differing": 0, "documents": {"created": 0, "skipped": 0, "updated": 0, "rejected": 0, "unchanged": 0}}, "problems": [], "finished_chunks": 0, "problems_truncated": false}, "has_documents": true, "ignored_columns": []}	{"chunks": [{"rows": 3, "bytes": {"end": 51, "start": 0}, "checksum": 8374209148097215203}], "recipe": {"key": {"names": ["entries_name_key"], "parts": [{"sql": "name", "column": "name", "equals": "OPERATOR(pg_catalog.=)", "collation": null, "type_name": "text", "deterministic": true}], "columns": ["name"], "primary": false, "condition": null, "nulls_equal": false}, "main": {"given": 1, "shape": "4883471416304169592", "table": {"oid": 16849, "checks": [], "columns": [{"base": {"name": "int4", "labels": null, "modifier": -1}, "name": "id", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": true, "readable": true, "sequence": "public.entries_id_seq", "sql_type": "integer", "bare_type": "integer", "collation": null, "updatable": true, "next_value": "nextval('entries_id_seq'::regclass)", "serial_max": 2147483647, "declared_type": "integer", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, {"base": {"name": "text", "labels": null, "modifier": -1}, "name": "name", "domain": null, "default": null, "element": null, "computed": null, "not_null": true, "readable": true, "sequence": null, "sql_type": "text", "bare_type": "text", "collation": null, "updatable": true, "next_value": null, "serial_max": null, "declared_type": "text", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}], "indexes": [{"names": ["entries_pkey"], "parts": [{"sql": "id", "column": "id", "equals": "OPERATOR(pg_catalog.=)", "collation": null, "type_name": "int4", "deterministic": true}], "columns": ["id"], "primary": true, "condition": null, "nulls_equal": false}, {"names": ["entries_name_key"], "parts": [{"sql": "name", "column": "name", "equals": "OPERATOR(pg_catalog.=)", "collation": null, "type_name": "text", "deterministic": true}], "columns": ["name"], "primary": false, "condition": null, "nulls_equal": false}], "relation": {"sql": "public.entries", "name": "entries", "readable": true, "partitioned": false, "row_security": false}, "has_rules": false, "referrers": [{"name": "lines_entry_id_fkey", "other": {"sql": "public.lines", "name": "lines", "readable": true, "partitioned": false, "row_security": false}, "clears": false, "equals": [], "columns": ["id"], "follows": false, "cascades": false, "comparison": "referred.id::integer OPERATOR(pg_catalog.=) referring.entry_id::integer", "deferrable": false, "is_unenforced": false, "matches_fully": false, "other_columns": ["entry_id"]}], "foreign_keys": [], "has_triggers": false, "partitioning": null, "takes_binary": true, "has_exclusions": false, "has_deferrables": false, "depends_on_order": false, "triggers_before_insert": false, "triggers_before_update": false, "has_partition_constraints": false}, "fields": [{"fill": "Required", "hash": null, "kind": {"Text": {"padded": false, "max_chars": null}}, "name": "name", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "text", "labels": null, "modifier": -1}, "name": "name", "domain": null, "default": null, "element": null, "computed": null, "not_null": true, "readable": true, "sequence": null, "sql_type": "text", "bare_type": "text", "collation": null, "updatable": true, "next_value": null, "serial_max": null, "declared_type": "text", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": true, "lookup": null, "source": {"File": 0}, "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": "Varying", "hash": null, "kind": {"Integer": {"max": 2147483647, "min": -2147483648}}, "name": "id", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "int4", "labels": null, "modifier": -1}, "name": "id", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": true, "readable": true, "sequence": "public.entries_id_seq", "sql_type": "integer", "bare_type": "integer", "collation": null, "updatable": true, "next_value": "nextval('entries_id_seq'::regclass)", "serial_max": 2147483647, "declared_type": "integer", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": "Varying", "hash": null, "kind": "Other", "name": "xmin", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "xid", "labels": null, "modifier": -1}, "name": "xmin", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "xid", "bare_type": "xid", "collation": null, "updatable": false, "next_value": null, "serial_max": null, "declared_type": "", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": "Varying", "hash": null, "kind": "Other", "name": "ctid", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "tid", "labels": null, "modifier": -1}, "name": "ctid", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "tid", "bare_type": "tid", "collation": null, "updatable": false, "next_value": null, "serial_max": null, "declared_type": "", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}]}, "zone": "Etc/UTC", "lines": {"link": {"name": "lines_entry_id_fkey", "other": {"sql": "public.entries", "name": "entries", "readable": true, "partitioned": false, "row_security": false}, "clears": false, "equals": ["OPERATOR(pg_catalog.=)"], "columns": ["entry_id"], "follows": false, "cascades": false, "comparison": "referred.id::integer OPERATOR(pg_catalog.=) referring.entry_id::integer", "deferrable": false, "is_unenforced": false, "matches_fully": false, "other_columns": ["id"]}, "part": {"given": 1, "shape": "-5691072871660136873", "table": {"oid": 16860, "checks": [], "columns": [{"base": {"name": "int4", "labels": null, "modifier": -1}, "name": "id", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": true, "readable": true, "sequence": "public.lines_id_seq", "sql_type": "integer", "bare_type": "integer", "collation": null, "updatable": true, "next_value": "nextval('lines_id_seq'::regclass)", "serial_max": 2147483647, "declared_type": "integer", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, {"base": {"name": "int4", "labels": null, "modifier": -1}, "name": "entry_id", "domain": null, "default": null, "element": null, "computed": null, "not_null": true, "readable": true, "sequence": null, "sql_type": "integer", "bare_type": "integer", "collation": null, "updatable": true, "next_value": null, "serial_max": null, "declared_type": "integer", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, {"base": {"name": "numeric", "labels": null, "modifier": 524294}, "name": "amount", "domain": null, "default": null, "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "numeric(8,2)", "bare_type": "numeric", "collation": null, "updatable": true, "next_value": null, "serial_max": null, "declared_type": "numeric(8,2)", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}], "indexes": [{"names": ["lines_pkey"], "parts": [{"sql": "id", "column": "id", "equals": "OPERATOR(pg_catalog.=)", "collation": null, "type_name": "int4", "deterministic": true}], "columns": ["id"], "primary": true, "condition": null, "nulls_equal": false}], "relation": {"sql": "public.lines", "name": "lines", "readable": true, "partitioned": false, "row_security": false}, "has_rules": false, "referrers": [], "foreign_keys": [{"name": "lines_entry_id_fkey", "other": {"sql": "public.entries", "name": "entries", "readable": true, "partitioned": false, "row_security": false}, "clears": false, "equals": ["OPERATOR(pg_catalog.=)"], "columns": ["entry_id"], "follows": false, "cascades": false, "comparison": "referred.id::integer OPERATOR(pg_catalog.=) referring.entry_id::integer", "deferrable": false, "is_unenforced": false, "matches_fully": false, "other_columns": ["id"]}], "has_triggers": false, "partitioning": null, "takes_binary": true, "has_exclusions": false, "has_deferrables": false, "depends_on_order": false, "triggers_before_insert": false, "triggers_before_update": false, "has_partition_constraints": false}, "fields": [{"fill": {"Known": "\\\\N"}, "hash": null, "kind": {"Decimal": {"scale": 2, "precision": 8}}, "name": "amount", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "numeric", "labels": null, "modifier": 524294}, "name": "amount", "domain": null, "default": null, "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "numeric(8,2)", "bare_type": "numeric", "collation": null, "updatable": true, "next_value": null, "serial_max": null, "declared_type": "numeric(8,2)", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": {"File": 1}, "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": "Varying", "hash": null, "kind": {"Integer": {"max": 2147483647, "min": -2147483648}}, "name": "id", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "int4", "labels": null, "modifier": -1}, "name": "id", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": true, "readable": true, "sequence": "public.lines_id_seq", "sql_type": "integer", "bare_type": "integer", "collation": null, "updatable": true, "next_value": "nextval('lines_id_seq'::regclass)", "serial_max": 2147483647, "declared_type": "integer", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": {"Known": "\\\\N"}, "hash": null, "kind": {"Integer": {"max": 2147483647, "min": -2147483648}}, "name": "entry_id", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "int4", "labels": null, "modifier": -1}, "name": "entry_id", "domain": null, "default": null, "element": null, "computed": null, "not_null": true, "readable": true, "sequence": null, "sql_type": "integer", "bare_type": "integer", "collation": null, "updatable": true, "next_value": null, "serial_max": null, "declared_type": "integer", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": "Varying", "hash": null, "kind": "Other", "name": "ctid", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "tid", "labels": null, "modifier": -1}, "name": "ctid", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "tid", "bare_type": "tid", "collation": null, "updatable": false, "next_value": null, "serial_max": null, "declared_type": "", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": "Varying", "hash": null, "kind": "Other", "name": "xmin", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "xid", "labels": null, "modifier": -1}, "name": "xmin", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "xid", "bare_type": "xid", "collation": null, "updatable": false, "next_value": null, "serial_max": null, "declared_type": "", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": "Varying", "hash": null, "kind": "Other", "name": "tableoid", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "oid", "labels": null, "modifier": -1}, "name": "tableoid", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "oid", "bare_type": "oid", "collation": null, "updatable": false, "next_value": null, "serial_max": null, "declared_type": "", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}]}}, "notes": [], "target": {"name": "journal", "lines": {"table": "lines", "fields": {}, "balance": null, "columns": [], "skip_zero": []}, "table": "entries", "users": null, "before": null, "fields": {}, "notify": null, "columns": [], "presets": {"key": "name", "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": null, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "before_undo": null, "description": null, "after_create": null, "strip_quotes": false, "skip_rows_without_key": false}, "options": {"key": "name", "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": false, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "identity": {"names": ["entries_name_key"], "parts": [{"sql": "name", "column": "name", "equals": "OPERATOR(pg_catalog.=)", "collation": null, "type_name": "text", "deterministic": true}], "columns": ["name"], "primary": false, "condition": null, "nulls_equal": false}, "puts_day_first": false, "ignored_columns": []}, "prepared": "prepared-d2236b28-68cb-44be-a943-b33f8457ae2d", "table_was_empty": false}	{"figures": {"rows": {"created": 1, "skipped": 0, "updated": 2, "rejected": 0, "unchanged": 0}, "changes": {"lines": 2}, "differing": 0, "documents": {"created": 1, "skipped": 0, "updated": 1, "rejected": 0, "unchanged": 0}}, "problems": [], "finished_chunks": 1, "problems_truncated": false}	\N	\N	f	f	\N	2027-01-08 11:16:22.347128+00	2027-01-08 11:16:22.348965+00	2027-01-08 11:16:22.39793+00	2027-01-08 11:16:22.40992+00	\N	\N	\N	0	2027-01-08 11:16:22.348965+00
dff2d2a8-5ed9-4505-b225-c9f4d0bcae8e	1380712452	cancelled	numbers	public.numbers	\N	\N	numbers.csv	{"bytes": 3945, "checksum": 13713107025221384819}	elsewhere:/files	f	{"target": {"name": "numbers", "lines": null, "table": "numbers", "users": null, "before": null, "fields": {}, "notify": null, "columns": [], "presets": {"key": [], "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": null, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "before_undo": null, "description": null, "after_create": null, "strip_quotes": false, "skip_rows_without_key": false}, "options": {"key": [], "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": false, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "restricted": false}	1	4	f	\N	\N	{"run": 1, "rows": 1010, "lanes": 16, "notes": [], "chunks": 2, "layout": {"json": [], "text": [], "fields": {"0": "n"}, "visible": null, "readings": {}, "max_bytes": 10737418240, "known_names": ["n"]}, "sample": [], "failure": null, "options": {"key": [], "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": false, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "read_as": {"format": "csv", "encoding": "UTF-8", "header_row": 1}, "rejects": null, "settled": {"figures": {"rows": {"created": 0, "skipped": 0, "updated": 0, "rejected": 0, "unchanged": 0}, "changes": {}, "differing": 0, "documents": {"created": 0, "skipped": 0, "updated": 0, "rejected": 0, "unchanged": 0}}, "problems": [], "finished_chunks": 0, "problems_truncated": false}, "has_documents": false, "ignored_columns": []}	{"chunks": [{"rows": 1000, "bytes": {"end": 14642, "start": 0}, "checksum": 17189702307503881369}, {"rows": 10, "bytes": {"end": 14803, "start": 14642}, "checksum": 8338249327417890769}], "recipe": {"key": {"names": ["numbers_pkey"], "parts": [{"sql": "n", "column": "n", "equals": "OPERATOR(pg_catalog.=)", "collation": null, "type_name": "int4", "deterministic": true}], "columns": ["n"], "primary": true, "condition": null, "nulls_equal": false}, "main": {"given": 1, "shape": "5989490637559118064", "table": {"oid": 16871, "checks": [], "columns": [{"base": {"name": "int4", "labels": null, "modifier": -1}, "name": "n", "domain": null, "default": null, "element": null, "computed": null, "not_null": true, "readable": true, "sequence": null, "sql_type": "integer", "bare_type": "integer", "collation": null, "updatable": true, "next_value": null, "serial_max": null, "declared_type": "integer", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}], "indexes": [{"names": ["numbers_pkey"], "parts": [{"sql": "n", "column": "n", "equals": "OPERATOR(pg_catalog.=)", "collation": null, "type_name": "int4", "deterministic": true}], "columns": ["n"], "primary": true, "condition": null, "nulls_equal": false}], "relation": {"sql": "public.numbers", "name": "numbers", "readable": true, "partitioned": false, "row_security": false}, "has_rules": false, "referrers": [], "foreign_keys": [], "has_triggers": false, "partitioning": null, "takes_binary": true, "has_exclusions": false, "has_deferrables": false, "depends_on_order": false, "triggers_before_insert": false, "triggers_before_update": false, "has_partition_constraints": false}, "fields": [{"fill": "Required", "hash": null, "kind": {"Integer": {"max": 2147483647, "min": -2147483648}}, "name": "n", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "int4", "labels": null, "modifier": -1}, "name": "n", "domain": null, "default": null, "element": null, "computed": null, "not_null": true, "readable": true, "sequence": null, "sql_type": "integer", "bare_type": "integer", "collation": null, "updatable": true, "next_value": null, "serial_max": null, "declared_type": "integer", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": true, "is_key": true, "lookup": null, "source": {"File": 0}, "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": "Varying", "hash": null, "kind": "Other", "name": "xmin", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "xid", "labels": null, "modifier": -1}, "name": "xmin", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "xid", "bare_type": "xid", "collation": null, "updatable": false, "next_value": null, "serial_max": null, "declared_type": "", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}, {"fill": "Varying", "hash": null, "kind": "Other", "name": "ctid", "rules": {"max": null, "min": null, "format": null, "one_of": null, "prefix": null, "values": {}, "pattern": null, "max_length": null, "min_length": null}, "column": {"base": {"name": "tid", "labels": null, "modifier": -1}, "name": "ctid", "domain": null, "default": "varying", "element": null, "computed": null, "not_null": false, "readable": true, "sequence": null, "sql_type": "tid", "bare_type": "tid", "collation": null, "updatable": false, "next_value": null, "serial_max": null, "declared_type": "", "domain_checks": "", "in_older_rows": null, "in_plain_index": false, "always_identity": false}, "frozen": false, "is_key": false, "lookup": null, "source": "None", "exceeds_key": false, "stamps_changes": false, "always_required": false}]}, "zone": "Etc/UTC", "lines": null, "notes": [], "target": {"name": "numbers", "lines": null, "table": "numbers", "users": null, "before": null, "fields": {}, "notify": null, "columns": [], "presets": {"key": [], "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": null, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "before_undo": null, "description": null, "after_create": null, "strip_quotes": false, "skip_rows_without_key": false}, "options": {"key": [], "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": false, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "identity": {"names": ["numbers_pkey"], "parts": [{"sql": "n", "column": "n", "equals": "OPERATOR(pg_catalog.=)", "collation": null, "type_name": "int4", "deterministic": true}], "columns": ["n"], "primary": true, "condition": null, "nulls_equal": false}, "puts_day_first": false, "ignored_columns": []}, "prepared": "prepared-c9ffb29c-f6fb-40b2-9e9c-70b694c3be69", "table_was_empty": true}	{"figures": {"rows": {"created": 10, "skipped": 0, "updated": 0, "rejected": 0, "unchanged": 0}, "changes": {}, "differing": 0, "documents": {"created": 0, "skipped": 0, "updated": 0, "rejected": 0, "unchanged": 0}}, "problems": [], "finished_chunks": 1, "problems_truncated": false}	\N	\N	f	f	\N	2027-01-08 11:16:22.435953+00	2027-01-08 11:16:22.438231+00	2027-01-08 11:16:22.476999+00	2027-01-08 11:16:22.676439+00	\N	\N	\N	0	2027-01-08 11:16:22.438231+00
b7e0cab5-ba0f-465c-85cd-f2c3d0bcae8e	1380712453	queued	bins	public.bins	\N	\N	late.csv	{"bytes": 17, "checksum": 18419677806234912114}	elsewhere:/files	f	{"target": {"name": "bins", "lines": null, "table": "bins", "users": null, "before": null, "fields": {}, "notify": null, "columns": [], "presets": {"key": [], "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": null, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "before_undo": null, "description": null, "after_create": null, "strip_quotes": false, "skip_rows_without_key": false}, "options": {"key": [], "map": {}, "set": {}, "mode": null, "null": [], "blank": null, "check": false, "sheet": null, "create": null, "decimal": null, "replace": {}, "encoding": null, "map_only": null, "max_rate": null, "readings": {}, "timezone": null, "delimiter": null, "date_order": null, "duplicates": null, "halt_above": null, "header_row": null, "all_or_nothing": null}, "restricted": false}	1	5	f	\N	\N	\N	\N	\N	\N	\N	f	f	\N	2027-01-08 11:16:22.702106+00	2027-01-08 11:16:22.738342+00	\N	\N	\N	\N	\N	0	2027-01-08 11:16:22.738342+00
\.
COPY rowlift.leases (import_id, task, holder, until, progress) FROM stdin;
\.
COPY rowlift.migrations (version, description, installed_on, success, checksum, execution_time) FROM stdin;
1	imports	2027-01-08 11:16:22.098154+00	t	\\xab855e1f89d563aa951cca627b107f7acbbe5305f45ef9dbc181ec7466f96a704deb0be0fe94a70a0abebff86c719688	21331226
2	dashboard	2027-01-08 11:16:22.098154+00	t	\\x5d1d685d2c928d6549853326bb04c358684720b7f4081667e999f603e2ff625a9c923dab7ff55d3c5b8f3082f7572bd2	14257039
3	deliveries	2027-01-08 11:16:22.098154+00	t	\\xdc35318109f64d30577d44791904fad8a28131e3b05d229cc397866ec30ef2265e6c9297c4fa5b66b61106b290bf39c3	7781953
4	packed undo	2027-01-08 11:16:22.098154+00	t	\\xd9a8702fae3cbb2afd900dddfa506b4db316d627b1936416ae0a084563a6952e80926c50cefc6cd1ee3aab7e2072bb9c	550831
5	compressed undo	2027-01-08 11:16:22.098154+00	t	\\x362d5199bebc15f5d94ae04ac33c5c65a8c652b48192c3f7e060b5a0035a46ebccd32a30982f665658c34271b78fdd10	477204
6	headers alone	2027-01-08 11:16:22.098154+00	t	\\xae25b8d1a7ca912188190d92a68c5d97d115bb3841bfd825c06d3444d49e11ac5011ca8384e5c25a5696d448d6670dbe	563295
7	idleness and settings	2027-01-08 11:16:22.098154+00	t	\\xd82ab1229a9a66cd282f6e80e0e7d0349ac6ffd25a0eb06e56a4ab8de5605e34206e2dd4408f2e0a62a4faf5fd4a29c1	1233510
\.
COPY rowlift.remembered_mappings (user_name, target, header, field) FROM stdin;
\.
COPY rowlift.sessions (hash, user_name, expires_at) FROM stdin;
\.
COPY rowlift.sign_in_attempts (subject, attempts, until) FROM stdin;
\.
COPY rowlift.tokens (hash, id, user_name, created_at) FROM stdin;
\.
COPY rowlift.troubles (import_id, task, failures, interruptions) FROM stdin;
\.
COPY rowlift.undone_chunks (import_id, chunk, deleted, restored, kept, gone, kept_rows, stamped, started_at) FROM stdin;
\.
COPY rowlift.users (name, password_hash, admin, created_at) FROM stdin;
\.
SELECT pg_catalog.setval('public.entries_id_seq', 2, true);
SELECT pg_catalog.setval('public.lines_id_seq', 5, true);
SELECT pg_catalog.setval('rowlift.imports_lock_id_seq', 1380712453, true);
SELECT pg_catalog.setval('rowlift.turns', 5, true);
ALTER TABLE ONLY public.bins
    ADD CONSTRAINT bins_pkey PRIMARY KEY (code);
ALTER TABLE ONLY public.entries
    ADD CONSTRAINT entries_name_key UNIQUE (name);
ALTER TABLE ONLY public.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.lines
    ADD CONSTRAINT lines_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.numbers
    ADD CONSTRAINT numbers_pkey PRIMARY KEY (n);
ALTER TABLE ONLY rowlift.delivered
    ADD CONSTRAINT delivered_pkey PRIMARY KEY (import_id);
ALTER TABLE ONLY rowlift.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY rowlift.finished_chunks
    ADD CONSTRAINT finished_chunks_pkey PRIMARY KEY (import_id, chunk);
ALTER TABLE ONLY rowlift.imports
    ADD CONSTRAINT imports_pkey PRIMARY KEY (id);
ALTER TABLE ONLY rowlift.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (import_id, task);
ALTER TABLE ONLY rowlift.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY rowlift.remembered_mappings
    ADD CONSTRAINT remembered_mappings_pkey PRIMARY KEY (user_name, target, header);
ALTER TABLE ONLY rowlift.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY rowlift.sign_in_attempts
    ADD CONSTRAINT sign_in_attempts_pkey PRIMARY KEY (subject);
ALTER TABLE ONLY rowlift.tokens
    ADD CONSTRAINT tokens_id_key UNIQUE (id);
ALTER TABLE ONLY rowlift.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY rowlift.troubles
    ADD CONSTRAINT troubles_pkey PRIMARY KEY (import_id, task);
ALTER TABLE ONLY rowlift.undone_chunks
    ADD CONSTRAINT undone_chunks_pkey PRIMARY KEY (import_id, chunk);
ALTER TABLE ONLY rowlift.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (name);
CREATE INDEX deliveries_by_line ON rowlift.deliveries USING btree (import_id, line);
CREATE INDEX deliveries_by_row ON rowlift.deliveries USING btree (row_id);
CREATE INDEX deliveries_by_turn ON rowlift.deliveries USING btree (sender, refused, due_at, line);
CREATE INDEX imports_by_age ON rowlift.imports USING btree (created_at);
CREATE INDEX imports_by_user ON rowlift.imports USING btree (user_name, created_at);
CREATE UNIQUE INDEX imports_sent_once ON rowlift.imports USING btree (user_name, idempotency_key) WHERE (idempotency_key IS NOT NULL);
CREATE INDEX imports_under_way ON rowlift.imports USING btree (turn) WHERE (status = ANY (ARRAY['checking'::text, 'queued'::text, 'processing'::text, 'undoing'::text]));
ALTER TABLE ONLY public.lines
    ADD CONSTRAINT lines_entry_id_fkey FOREIGN KEY (entry_id) REFERENCES public.entries(id);
ALTER TABLE ONLY rowlift.remembered_mappings
    ADD CONSTRAINT remembered_mappings_user_name_fkey FOREIGN KEY (user_name) REFERENCES rowlift.users(name) ON DELETE CASCADE;
ALTER TABLE ONLY rowlift.sessions
    ADD CONSTRAINT sessions_user_name_fkey FOREIGN KEY (user_name) REFERENCES rowlift.users(name) ON DELETE CASCADE;
ALTER TABLE ONLY rowlift.tokens
    ADD CONSTRAINT tokens_user_name_fkey FOREIGN KEY (user_name) REFERENCES rowlift.users(name) ON DELETE CASCADE;
