-- The latest start, resume or undo. `started_at` stays that of the start.
ALTER TABLE rowlift.imports ADD run_began_at timestamptz;

-- The last sign that an import which is under way has moved: now, while somebody holds one of its locks or leases.
CREATE FUNCTION rowlift.idle_since(import rowlift.imports) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT greatest(import.created_at, import.started_at, import.run_began_at,
        (SELECT max(least(until, now())) FROM rowlift.leases WHERE import_id = import.id),
        (SELECT max(finished_at) FROM rowlift.finished_chunks WHERE import_id = import.id),
        (SELECT max(started_at) FROM rowlift.undone_chunks WHERE import_id = import.id),
        (SELECT max(now()) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 AND classid = import.lock_id::oid
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())))
$$;

-- What an application's connection gets for a setting that rowlift's own connections choose, and so hide. NULL if
-- that is the server's, and this role may not read its configuration.
CREATE FUNCTION rowlift.usual_setting(wanted text) RETURNS text LANGUAGE plpgsql AS $$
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

DROP FUNCTION rowlift.usual_time_zone;
