-- The importer's own records.
CREATE SCHEMA peer_laravel;
CREATE TABLE peer_laravel.finished_chunks (first_row bigint PRIMARY KEY, accepted integer NOT NULL);
CREATE TABLE peer_laravel.rejected_rows (row_number bigint PRIMARY KEY, errors jsonb NOT NULL);
CREATE TABLE peer_laravel.job_batches (
    id             text PRIMARY KEY,
    name           text    NOT NULL,
    total_jobs     integer NOT NULL,
    pending_jobs   integer NOT NULL,
    failed_jobs    integer NOT NULL,
    failed_job_ids text    NOT NULL,
    options        text,
    cancelled_at   integer,
    created_at     integer NOT NULL,
    finished_at    integer
);
