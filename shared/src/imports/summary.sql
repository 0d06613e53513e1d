-- A format string. Counters are sums over the chunks, so that chunks share no row to update.
SELECT {columns},
    CASE WHEN totals IS NULL AND plan IS NOT NULL THEN (
        SELECT json_build_object('chunks', count(*), 'created', sum(created), 'updated', sum(updated),
                                 'unchanged', sum(unchanged), 'skipped', sum(skipped), 'rejected', sum(rejected))
        FROM rowlift.finished_chunks WHERE import_id = i.id HAVING count(*) > 0) END AS written,
    CASE WHEN undo_from IS NOT NULL THEN (
        SELECT json_build_object(
            'deleted', coalesce(sum(deleted), 0), 'restored', coalesce(sum(restored), 0),
            'kept', coalesce(sum(kept), 0), 'gone', coalesce(sum(gone), 0),
            'kept_rows', ARRAY(
                SELECT kept_row FROM (
                    SELECT jsonb_array_elements(kept_rows) AS kept_row FROM rowlift.undone_chunks
                    WHERE import_id = i.id AND kept > 0 ORDER BY chunk DESC LIMIT {most_kept}) first_ones
                ORDER BY kept_row -> 'line'))
        FROM rowlift.undone_chunks WHERE import_id = i.id) END AS undone,
    CASE WHEN request -> 'target' ->> 'notify' IS NOT NULL THEN rowlift.delivery_standing(i.id) END AS standing,
    to_json(ARRAY(SELECT progress FROM rowlift.leases WHERE import_id = i.id AND progress IS NOT NULL AND until > now()))
        AS leased
FROM rowlift.imports i {rest}
