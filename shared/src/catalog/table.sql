-- Everything that an import needs to know about the table $1, as the JSON of `catalog::Table`.
-- Patterns are in dollar quotes, which keep their backslashes whatever `standard_conforming_strings` says.
WITH RECURSIVE
-- Each column's type through its domains and into its array's element, outermost first.
layers (attnum, depth, type, modifier, in_array) AS (
    SELECT attnum, 0, atttypid, atttypmod, false FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attnum, depth + 1,
           CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END,
           CASE t.typtype WHEN 'd' THEN greatest(t.typtypmod, modifier) ELSE modifier END,
           in_array OR t.typtype <> 'd'
    FROM layers JOIN pg_type t ON t.oid = type
    WHERE t.typtype = 'd' OR t.typinput = 'array_in'::regproc AND NOT in_array
),
bases AS (
    SELECT attnum, in_array, type, modifier, json_build_object(
        'name', CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace OR t.typname = 'citext' THEN t.typname ELSE '' END,
        'modifier', modifier,
        'labels', CASE t.typtype WHEN 'e' THEN
            ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = type ORDER BY enumsortorder) END) AS facts
    FROM layers JOIN pg_type t ON t.oid = type WHERE t.typtype <> 'd'
),
names AS (SELECT attnum, attname FROM pg_attribute WHERE attrelid = $1),
family AS (SELECT $1 AS member UNION SELECT relid::oid FROM pg_partition_tree($1)),
collations AS NOT MATERIALIZED (
    SELECT oid, format('%s.%I', collnamespace::regnamespace, collname) AS sql, collisdeterministic
    FROM pg_collation WHERE collname <> 'default'
),
triggers AS (
    SELECT tgtype, tgfoid FROM pg_trigger WHERE tgrelid IN (TABLE family) AND NOT tgisinternal AND tgenabled IN ('O', 'A')
),
-- The user's functions that a write may call, through a trigger, a default or each other.
called (source) AS (
    SELECT lower(prosrc) FROM pg_proc WHERE oid IN (
        SELECT tgfoid FROM triggers UNION ALL
        SELECT refobjid FROM pg_attrdef d JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid
        WHERE adrelid = $1 AND refclassid = 'pg_proc'::regclass)
    UNION
    SELECT lower(prosrc) FROM called JOIN pg_proc ON proname = ANY (regexp_split_to_array(source, $$\W+$$)::name[])
    WHERE pronamespace <> 'pg_catalog'::regnamespace
),
-- What asks a sequence for the id that it gave last, and so needs each to be drawn with its own row.
readers_of_ids AS (
    SELECT FROM (
        TABLE called
        UNION ALL SELECT pg_get_expr(adbin, $1) FROM pg_attrdef WHERE adrelid = $1
        UNION ALL SELECT typdefault FROM layers JOIN pg_type ON oid = type) sources
    WHERE source ~ 'currval|lastval'
),
-- The checks, foreign keys and unique indexes that a partition has of its own.
partition_constraints (is_unique) AS (
    SELECT false FROM pg_constraint
    WHERE conrelid IN (TABLE family) AND conrelid <> $1 AND conislocal AND conparentid = 0 AND contype IN ('c', 'f')
    UNION
    SELECT true FROM pg_index JOIN pg_class ON oid = indexrelid
    WHERE indrelid IN (TABLE family) AND indrelid <> $1 AND indisunique AND NOT relispartition
),
foreign_keys AS (
    SELECT k.conrelid, k.confrelid, k.conname, k.confdeltype NOT IN ('a', 'r') AS cascades,
           k.confupdtype NOT IN ('a', 'r') AS follows, k.confupdtype IN ('n', 'd') AS clears, k.condeferrable,
           k.confmatchtype = 'f' AS matches_fully, to_jsonb(k) @> '{"conenforced": false}' AS is_unenforced, from_to.*
    FROM pg_constraint k, LATERAL (
        SELECT array_agg(a.attname ORDER BY n) AS columns, array_agg(b.attname ORDER BY n) AS referred,
               array_agg((SELECT format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) FROM pg_operator
                          WHERE oid = conffeqop[n]) ORDER BY n) AS equals,
               -- As PostgreSQL's own test of the key compares them.
               string_agg(concat(
                   format('referred.%I', b.attname), '::' || casts.referred,
                   format(' OPERATOR(%s.%s) ', oprnamespace::regnamespace, oprname),
                   format('referring.%I', a.attname), '::' || casts.referring,
                   -- Only where it is needed, as it keeps an index with the other collation from being used.
                   (SELECT format(' COLLATE %s.%I', theirs.collnamespace::regnamespace, theirs.collname)
                    FROM pg_collation theirs JOIN pg_collation ours ON ours.oid = a.attcollation AND ours.oid <> theirs.oid
                    WHERE theirs.oid = b.attcollation
                      AND ('default' NOT IN (theirs.collname, ours.collname) OR NOT ours.collisdeterministic))), ' AND ' ORDER BY n) AS comparison
        FROM unnest(conkey, confkey, conpfeqop) WITH ORDINALITY pair (own, other, operator, n)
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (conrelid, own)
        JOIN pg_attribute b ON (b.attrelid, b.attnum) = (confrelid, other)
        JOIN pg_operator o ON o.oid = operator,
        LATERAL (SELECT (SELECT format_type(oid, -1) FROM pg_type WHERE oid = oprleft AND typtype <> 'p'),
                        (SELECT format_type(oid, -1) FROM pg_type WHERE oid = oprright AND typtype <> 'p')
        ) casts (referred, referring)) from_to
    WHERE contype = 'f' AND (
        conrelid = $1 AND NOT EXISTS (SELECT FROM pg_constraint p WHERE p.oid = k.conparentid AND p.conrelid = $1)
        OR conparentid = 0 AND confrelid IN (TABLE family UNION SELECT relid::oid FROM pg_partition_ancestors($1)))
),
relations AS (
    SELECT oid, json_build_object(
        'sql', format('%s.%I', relnamespace::regnamespace, relname),
        'name', CASE WHEN pg_table_is_visible(oid) THEN relname::text
                     ELSE (SELECT nspname FROM pg_namespace n WHERE n.oid = relnamespace) || '.' || relname END,
        'partitioned', relkind = 'p',
        'row_security', row_security_active(oid),
        'readable', has_table_privilege(oid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE')) AS facts
    FROM pg_class WHERE oid IN (SELECT $1 UNION SELECT conrelid FROM foreign_keys UNION SELECT confrelid FROM foreign_keys)
)
SELECT json_build_object(
    'relation', (SELECT facts FROM relations WHERE oid = $1),
    'oid', c.oid::bigint,
    'has_rules', c.relhasrules,
    'has_triggers', EXISTS (TABLE triggers),
    -- The bits of tgtype: 2 BEFORE, 4 INSERT, 16 UPDATE.
    'triggers_before_insert', EXISTS (SELECT FROM triggers WHERE tgtype & 6 = 6),
    'triggers_before_update', EXISTS (SELECT FROM triggers WHERE tgtype & 18 = 18),
    'depends_on_order', EXISTS (SELECT FROM partition_constraints WHERE is_unique) OR EXISTS (
        SELECT FROM called
        WHERE source ~ $$\mupdate(\s+[\w".]+){0,4}\s+set\M$$ OR source ~ $$\m(from|join)\M$$
          AND regexp_split_to_array(source, $$\W+$$) @> regexp_split_to_array(lower(c.relname::text), $$\W+$$)),
    'has_partition_constraints', EXISTS (TABLE partition_constraints),
    'has_deferrables', EXISTS (SELECT FROM pg_trigger WHERE tgrelid IN (TABLE family) AND tgdeferrable),
    'has_exclusions', EXISTS (SELECT FROM pg_index WHERE indrelid IN (TABLE family) AND indisexclusion),
    'takes_binary', NOT EXISTS (SELECT FROM layers JOIN pg_type t ON t.oid = type WHERE depth = 0 AND t.typreceive::oid = 0),
    'columns', ARRAY(
        SELECT json_build_object(
            'name', a.attname,
            'declared_type', format_type(a.atttypid, a.atttypmod),
            'sql_type', format_type(base.type, base.modifier),
            'bare_type', format_type(base.type, -1),
            'domain', CASE WHEN domain.checks IS NOT NULL THEN format_type(a.atttypid, a.atttypmod) END,
            'domain_checks', coalesce(domain.checks, ''),
            'base', base.facts,
            'element', (SELECT facts FROM bases WHERE attnum = a.attnum AND in_array),
            'collation', (SELECT sql FROM collations WHERE oid = a.attcollation),
            'counts_bytes', getdatabaseencoding() = 'SQL_ASCII' AND a.attcollation <> 0 AND base.modifier > 0,
            'not_null', a.attnotnull OR EXISTS (
                SELECT FROM layers l JOIN pg_type ON oid = l.type WHERE l.attnum = a.attnum AND typnotnull AND NOT in_array),
            'readable', has_column_privilege($1, a.attnum, 'SELECT'),
            'updatable', has_column_privilege($1, a.attnum, 'UPDATE'),
            'in_plain_index', EXISTS (
                SELECT FROM pg_depend JOIN pg_index ON indexrelid = objid AND NOT indisunique
                WHERE refclassid = 'pg_class'::regclass AND refobjid = $1 AND refobjsubid = a.attnum AND classid = refclassid),
            'in_older_rows', array_to_string(a.attmissingval, ''),
            'always_identity', a.attidentity = 'a',
            'sequence', sequence.name,
            -- With an operator, a default makes something else of its sequence's values.
            'serial_max', (SELECT seqmax FROM pg_sequence WHERE seqrelid = sequence.oid AND concat(tree) !~ 'OPEXPR'),
            'next_value', CASE
                WHEN NOT has_column_privilege($1, a.attnum, 'INSERT') OR EXISTS (TABLE readers_of_ids) THEN NULL
                -- An identity takes no privilege on its sequence.
                WHEN a.attidentity <> '' AND has_sequence_privilege(sequence.oid, 'USAGE, UPDATE')
                    THEN format('nextval(%L)', sequence.name)
                -- Any other default may depend on the rows before it.
                WHEN a.atttypid = ANY ('{int2,int4,int8,uuid}'::regtype[]) THEN substring(pg_get_expr(d.adbin, $1)
                    FROM '^(nextval[(]''[^'']*''::regclass[)]|(gen_random_uuid|uuid_generate_v4|uuidv7)[(][)])$') END,
            'computed', CASE WHEN a.attgenerated <> '' THEN json_build_object(
                'sql', pg_get_expr(d.adbin, $1),
                'columns', ARRAY(SELECT attname FROM names WHERE d.adbin::text LIKE '%:varattno ' || attnum || ' %')) END,
            'default', CASE
                WHEN a.attidentity <> '' THEN to_json('varying'::text)
                WHEN a.attgenerated <> '' OR tree IS NULL THEN NULL
                -- A default is constant if it calls immutable functions only.
                WHEN tree::text ~ 'SQLVALUEFUNCTION|COERCEVIAIO' OR EXISTS (
                    SELECT FROM regexp_matches(tree::text, $$:(?:op)?funcid (\d+)$$, 'g') call
                    JOIN pg_proc p ON p.oid = call[1]::oid WHERE provolatile <> 'i') THEN to_json('varying'::text)
                ELSE json_build_object('constant', pg_get_expr(tree, $1)) END)
        FROM pg_attribute a
        JOIN pg_type t ON t.oid = a.atttypid
        JOIN bases base ON base.attnum = a.attnum AND NOT base.in_array
        LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
        -- The one that its default draws from, or else the one that it owns.
        LEFT JOIN LATERAL (
            SELECT s.oid, format('%s.%I', relnamespace::regnamespace, relname) AS name
            FROM (SELECT refobjid, 1 FROM pg_depend WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid
                  UNION ALL
                  SELECT objid, 2 FROM pg_depend WHERE classid = 'pg_class'::regclass AND refclassid = classid
                    AND refobjid = $1 AND refobjsubid = a.attnum) related (oid, rank)
            JOIN pg_class s ON s.oid = related.oid AND relkind = 'S' ORDER BY rank LIMIT 1) sequence ON true,
        LATERAL (SELECT coalesce(d.adbin, t.typdefaultbin) AS tree) own_or_domains,
        LATERAL (SELECT string_agg(pg_get_expr(conbin, 0, true), ' AND ') AS checks
                 FROM layers l JOIN pg_constraint ON contypid = l.type AND contype = 'c' WHERE l.attnum = a.attnum) domain
        WHERE a.attrelid = $1 ORDER BY a.attnum),
    'indexes', ARRAY(
        SELECT json_build_object(
            'names', ARRAY(SELECT relname FROM pg_class
                           WHERE oid IN (SELECT i.indexrelid UNION SELECT relid::oid FROM pg_partition_tree(i.indexrelid))),
            'primary', i.indisprimary,
            'nulls_equal', coalesce((to_jsonb(i) -> 'indnullsnotdistinct')::boolean, false),
            'columns', ARRAY(
                SELECT attname FROM names
                WHERE attnum = ANY ((i.indkey::int2[])[:i.indnkeyatts - 1]) OR i.indexprs::text LIKE '%:varattno ' || attnum || ' %'
                ORDER BY array_position(i.indkey::int2[], attnum), attnum),
            'condition', CASE WHEN i.indpred IS NOT NULL THEN json_build_object(
                'sql', pg_get_expr(i.indpred, $1),
                'columns', ARRAY(SELECT attname FROM names WHERE i.indpred::text LIKE '%:varattno ' || attnum || ' %')) END,
            'parts', ARRAY(
                SELECT json_build_object(
                    -- PostgreSQL has no equality for a domain over an enum, only for the enum.
                    'sql', concat(pg_get_indexdef(i.indexrelid, n + 1, false), (
                        SELECT '::' || format_type(type, -1) FROM bases
                        WHERE attnum = i.indkey[n] AND t.typname = 'anyenum')),
                    'column', (SELECT attname FROM names WHERE attnum = i.indkey[n]),
                    'type_name', t.typname,
                    'collation', l.sql,
                    'deterministic', coalesce(l.collisdeterministic, true),
                    'equals', format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname))
                FROM generate_series(0, i.indnkeyatts - 1) n
                JOIN pg_opclass class ON class.oid = i.indclass[n]
                JOIN pg_type t ON t.oid = class.opcintype
                JOIN pg_amop ON (amopfamily, amoplefttype, amoprighttype) = (opcfamily, opcintype, opcintype)
                -- A key `WITHOUT OVERLAPS` is no B-tree, and numbers its operators otherwise.
                JOIN pg_operator o ON o.oid = amopopr AND CASE WHEN i.indisexclusion THEN oprname = '=' ELSE amopstrategy = 3 END
                LEFT JOIN collations l ON l.oid = i.indcollation[n]
                ORDER BY n))
        FROM pg_index i WHERE i.indrelid = $1 AND i.indisunique AND i.indisvalid
        ORDER BY NOT i.indisprimary, i.indexrelid),
    'checks', ARRAY(
        SELECT json_build_object(
            'name', conname,
            'spares_older_rows', NOT convalidated,
            'sql', pg_get_expr(conbin, $1, true),
            'columns', ARRAY(SELECT attname FROM names WHERE attnum = ANY (conkey) ORDER BY attnum))
        FROM pg_constraint k WHERE conrelid = $1 AND contype = 'c' AND NOT to_jsonb(k) @> '{"conenforced": false}'
        ORDER BY conname),
    'partitioning', (
        SELECT json_build_object(
            'sql', coalesce(string_agg('(' || coalesce(pg_get_partition_constraintdef(relid), 'true') || ')', ' OR '), 'false'),
            'columns', ARRAY(
                SELECT DISTINCT attname FROM pg_partitioned_table JOIN pg_attribute ON attrelid = partrelid
                WHERE partrelid IN (TABLE family UNION SELECT relid::oid FROM pg_partition_ancestors($1))
                  AND (attnum = ANY (partattrs::int2[]) OR partexprs::text LIKE '%:varattno ' || attnum || ' %')))
        FROM pg_partition_tree($1) WHERE isleaf HAVING (c.relkind = 'p' OR c.relispartition) AND count(*) <= 500),
    'foreign_keys', ARRAY(
        SELECT json_build_object('name', conname, 'other', facts, 'cascades', cascades, 'deferrable', condeferrable,
                                 'follows', follows, 'matches_fully', matches_fully, 'is_unenforced', is_unenforced,
                                 'comparison', comparison, 'equals', equals, 'columns', columns, 'other_columns', referred)
        FROM foreign_keys JOIN relations ON oid = confrelid WHERE conrelid = $1 ORDER BY conname),
    'referrers', ARRAY(
        SELECT json_build_object('name', conname, 'other', facts, 'cascades', cascades, 'deferrable', condeferrable,
                                 'follows', follows, 'clears', clears, 'is_unenforced', is_unenforced,
                                 'comparison', comparison, 'columns', referred, 'other_columns', columns)
        FROM foreign_keys JOIN relations ON oid = conrelid WHERE conrelid <> $1 OR confrelid = $1 ORDER BY conname))
FROM pg_class c WHERE c.oid = $1
