-- A program that would count all of a document's rows as its lines, or run a target's `before` twice, refuses a schema
-- with this migration.
COMMENT ON COLUMN rowlift.imports.work IS 'The recipe and the chunks. A document in them may have rows that are no line';
