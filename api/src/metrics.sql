-- One row a sample: its name with its labels, and its value. $1: all statuses.
WITH chunks AS MATERIALIZED (
    SELECT import_id, created, updated, unchanged, skipped, rejected,
           extract(epoch FROM finished_at - started_at)::float8 AS seconds
    FROM rowlift.finished_chunks
),
-- The rows that a plan settled count once it can no longer be made again, so that no counter goes down.
counts AS (
    SELECT plan #> '{settled,figures,rows}' AS by_outcome FROM rowlift.imports
    WHERE status IN ('completed', 'undone') OR id IN (SELECT import_id FROM chunks)
    UNION ALL
    SELECT jsonb_build_object('created', coalesce(sum(created), 0), 'updated', coalesce(sum(updated), 0),
                              'unchanged', coalesce(sum(unchanged), 0), 'skipped', coalesce(sum(skipped), 0),
                              'rejected', coalesce(sum(rejected), 0))
    FROM chunks
),
-- The chunks of an all-or-nothing import share a transaction.
timed AS (
    SELECT seconds FROM chunks
    WHERE import_id NOT IN (SELECT id FROM rowlift.imports WHERE plan #> '{options,all_or_nothing}' = 'true')
)
SELECT format('rowlift_rows_total{outcome="%s"}', key), sum(value::float8) FROM counts, jsonb_each(by_outcome) GROUP BY key
UNION ALL
(SELECT format('rowlift_chunk_seconds_bucket{le="%s"}', replace(bound::text, 'Infinity', '+Inf')), count(seconds)
 FROM unnest('{0.005,0.01,0.025,0.05,0.1,0.25,0.5,1,2.5,10,Infinity}'::float8[]) bound
 LEFT JOIN timed ON seconds <= bound GROUP BY bound ORDER BY bound)
UNION ALL
SELECT 'rowlift_chunk_seconds_sum', coalesce(sum(seconds), 0) FROM timed
UNION ALL
SELECT 'rowlift_chunk_seconds_count', count(*) FROM timed
UNION ALL
SELECT 'rowlift_recoveries_total', coalesce(sum(recoveries), 0) FROM rowlift.imports
UNION ALL
SELECT 'rowlift_oldest_waiting_import_seconds', greatest(extract(epoch FROM now() - min(rowlift.idle_since(i))), 0)
FROM rowlift.imports i WHERE status IN ('checking', 'queued', 'processing', 'undoing')
UNION ALL
SELECT format('rowlift_imports{status="%s"}', status), count(id)
FROM unnest($1::text[]) status LEFT JOIN rowlift.imports USING (status) GROUP BY status
