-- The importer's own records.
CREATE SCHEMA peer_celery;
CREATE TABLE peer_celery.finished_chunks (first_row bigint PRIMARY KEY, accepted int NOT NULL);
CREATE TABLE peer_celery.rejected_rows (row_number bigint PRIMARY KEY, errors json NOT NULL);
