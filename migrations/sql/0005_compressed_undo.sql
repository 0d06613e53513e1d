-- A program that does not know version 3 of the record refuses a schema with this migration.
COMMENT ON COLUMN rowlift.finished_chunks.undo IS 'The undo record: its first byte is its version';

-- Every chunk calls it, and planning its queries anew took as long as running them.
ALTER FUNCTION rowlift.shape(text, text[]) SET plan_cache_mode = force_generic_plan;
