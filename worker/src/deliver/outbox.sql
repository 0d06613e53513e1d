-- $1: the import. $2: the payloads' version. $3: the file's rows that were there already. $4 to $7: the new ones.
WITH taken_over AS (
    -- What was refused goes last, or the same rows would hold the rest again.
    UPDATE rowlift.deliveries
    SET sender = $1, refused = false, tries = 0, due_at = CASE WHEN refused THEN now() ELSE least(due_at, now()) END
    WHERE row_id = ANY ($3) AND sender <> $1
),
-- A row that is created again was deleted in between, so what was owed for it is out of date.
outdated AS (
    DELETE FROM rowlift.deliveries WHERE row_id = ANY ($5)
)
INSERT INTO rowlift.deliveries (import_id, sender, version, line, row_id, key, payload)
SELECT $1, $1, $2, line, row_id, key, format('{"import":"%s","row":%s}', $1, cells)
FROM unnest($4::bigint[], $5::uuid[], $6::text[], $7::text[]) created (line, row_id, key, cells)
