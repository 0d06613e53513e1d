-- The outbox: a row for each created row that a target's service has not accepted yet. It commits with that row, and
-- is deleted once the service has accepted it.
CREATE TABLE rowlift.deliveries (
    -- The webhook-id of every try.
    id        uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    -- The import that created the row, and the line of its file.
    import_id uuid NOT NULL,
    line      bigint NOT NULL,
    -- The import that sends it: the same one, or a later one whose file holds the row too.
    sender    uuid NOT NULL,
    -- A digest of the target and the row's primary key, by which a later import finds it.
    row_id    uuid,
    key       text NOT NULL,
    -- The form of `payload`, so that a worker never sends what a newer rowlift wrote.
    version   smallint NOT NULL,
    payload   text NOT NULL,
    refused   boolean NOT NULL DEFAULT false,
    tries     integer NOT NULL DEFAULT 0,
    due_at    timestamptz NOT NULL DEFAULT now(),
    -- What came of the last try.
    answer    text CONSTRAINT refusal_has_an_answer CHECK (answer IS NOT NULL OR NOT refused)
);
CREATE INDEX deliveries_by_line ON rowlift.deliveries (import_id, line);
CREATE INDEX deliveries_by_turn ON rowlift.deliveries (sender, refused, due_at, line);
CREATE INDEX deliveries_by_row ON rowlift.deliveries (row_id);

-- How many of an import's deliveries were accepted. Only the one job that sends them writes here.
CREATE TABLE rowlift.delivered (
    import_id uuid PRIMARY KEY,
    count     bigint NOT NULL
);

-- An import answers for the rows that it created and for those that it has taken over.
CREATE FUNCTION rowlift.deliveries_of(import uuid) RETURNS SETOF rowlift.deliveries LANGUAGE sql STABLE AS $$
    SELECT * FROM rowlift.deliveries WHERE import_id = import OR sender = import
$$;

-- Its counts, with one answer to quote of each kind: a refusal, and a failure that may pass.
CREATE FUNCTION rowlift.delivery_standing(import uuid) RETURNS json LANGUAGE sql STABLE AS $$
    SELECT json_build_object(
        'delivered', coalesce((SELECT count FROM rowlift.delivered WHERE import_id = import), 0),
        'pending', count(*) FILTER (WHERE NOT refused),
        'failed', count(*) FILTER (WHERE refused),
        'refusal', min(answer) FILTER (WHERE refused),
        'setback', min(answer) FILTER (WHERE NOT refused AND tries > 0))
    FROM rowlift.deliveries_of(import)
$$;
