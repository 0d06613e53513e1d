-- A program that would take a document without lines for one whose lines are to go refuses a schema with this migration.
COMMENT ON COLUMN rowlift.imports.work IS 'The recipe and the chunks. A document in them may be a header alone';
