//! Rows that refer to other rows: of another table, or of the same file.

use super::{configured, file, site};

const PORTS: &str =
    "CREATE TABLE seas (id int PRIMARY KEY, name text); INSERT INTO seas VALUES (1, 'Baltic'), (2, 'Red');
    CREATE TABLE ports (id int PRIMARY KEY, name text, sea int, open bool DEFAULT true, dock numeric UNIQUE);
    INSERT INTO ports VALUES (71, 'Kiel', 1, true, 1.5), (72, 'KIEL', 1, true, 2), (73, 'Riga', 1, true, 3),
        (74, 'Riga', 2, true, 4), (75, 'Oulu', 1, true, 5), (76, 'Visby', 1, false, 6);
    CREATE TABLE t (ship text PRIMARY KEY, port int REFERENCES ports, sea int REFERENCES seas);";

#[test]
fn a_lookup_matches_exactly_or_else_ignoring_case_and_must_find_one_row() {
    let site = configured(PORTS, "targets.t.fields.port.lookup = 'ports.name'");
    let file = "ship,port\na,Kiel\nb,KIEL\nc,kiel\nd,oulu\ne,Riga\nf,71\ng,\n";
    site.foreseen(file, "").rejects(&[
        (4, "\"kiel\" is in ports.name more than once"),
        (6, "more than once"),
        (7, "port: \"71\" is not in ports.name"),
    ]);
    site.holds(&["a|71|NULL", "b|72|NULL", "d|75|NULL", "g|NULL|NULL"]);
    site.import(file, "").counts("unchanged 4, rejected 3");
}

#[test]
fn lookup_where_may_name_a_set_column_that_is_itself_looked_up() {
    let site = configured(
        PORTS,
        r#"[targets.t.fields]
        port = { lookup = "ports.name", lookup_where = "open AND sea = :sea AND name::text <> ':x' -- why" }
        sea = { ask = true, lookup = "seas.name" }"#,
    );
    site.import("ship,port\na,Riga\n", "").fails("--set sea=VALUE");
    site.import("ship,port\na,Riga\n", "--set sea=Dead").fails("\"Dead\" is not in seas.name");
    site.foreseen("ship,port\na,Riga\nb,Visby\n", "--set sea=baltic").rejects(&[(3, "or not allowed here")]);
    site.holds(&["a|73|1"]);
}

#[test]
fn a_looked_up_cell_may_be_a_number_or_part_of_the_key_and_no_message_shows_its_id() {
    let site = configured(
        &format!("{PORTS} CREATE TABLE calls (port int REFERENCES ports, week int, n int, PRIMARY KEY (port, week))"),
        "targets.calls.fields.port.lookup = 'ports.dock'",
    );
    site.import("port,week,n\n1.50,1,1\n", "--into calls").counts("created 1");
    let import =
        site.foreseen("port,week,n\n1.5,1,2\n01.5,1,3\n9,1,1\n", "--into calls").counts("updated 1, rejected 2");
    import.rejects(&[(3, "port, week: \"…, 1\" is in the file twice"), (4, "not in ports.dock")]);
}

#[test]
fn a_faulty_lookup_is_named() {
    let site = site(PORTS);
    for (settings, reason) in [
        ("lookup = 'prots.name'", "the lookup of port names the table prots"),
        ("lookup = 'ports.nmae'", "nmae, which is not a column of ports"),
        ("lookup = 'ports.name', lookup_where = 'opne'", "the lookup in ports.name failed: column \"opne\""),
    ] {
        site.write("rowlift.toml", format!("targets.t.fields.port = {{ {settings} }}"));
        site.import("ship,port\na,Kiel\n", "").fails(reason);
    }
}

const TREE: &str = "CREATE TABLE t (id serial PRIMARY KEY, name text NOT NULL, code text UNIQUE, up int REFERENCES t,
    buddy int REFERENCES t, n int CHECK (n > 0)); CREATE INDEX ON t (up); CREATE INDEX ON t (buddy);";
const BY_NAME: &str = "targets.t = { key = 'code', fields.up.lookup = 't.name' }";

#[test]
fn rows_refer_to_later_rows_of_the_file_by_name() {
    let site = configured(TREE, BY_NAME);
    let up = |n: u32| if n < 2500 { format!("NODE {}", 2500 - (2500 - n) / 3) } else { String::new() };
    let tree = file("code,name,up", 2500, |n| format!("c{n},node {n},{}", up(n)));
    let import = site.foreseen(&tree, "").counts("created 2500");
    site.gives("SELECT up.name FROM t JOIN t up ON up.id = t.up WHERE t.code = 'c1'", &["node 1667"]);
    site.import(&tree, "").counts("unchanged 2500");
    import.undoes("deleted 2500");
}

#[test]
fn a_name_in_the_file_is_matched_exactly_first_and_must_be_one_rows() {
    let site = configured(TREE, BY_NAME);
    let import = site.foreseen("code,name,up\n1,Top,\n2,TOP,Top\n3,twin,\n4,twin,\n5,x,twin\n", "");
    import.counts("created 4, rejected 1").rejects(&[(6, "more than once")]);
}

#[test]
fn a_row_whose_parent_is_rejected_for_any_reason_is_rejected_too() {
    let site = site(TREE);
    let file = "id,name,code,up,buddy,n\n1,ok,a,1,,\n2,cell,,,,x\n3,rule,,,,0\n4,rival,a,,,\n\
        5,x,,2,,\n6,x,,3,,\n7,x,,4,,\n8,x,,7,,\n9,x,,1,99,\n10,x,,1,1,\n";
    assert_eq!(site.foreseen(file, "--key id").counts("created 2, rejected 8").rejected_rows(), Vec::from_iter(3..=10));
}

#[test]
fn a_cycle_of_new_rows_is_rejected_but_stored_rows_may_refer_to_each_other() {
    let site = site(&format!("{TREE} INSERT INTO t (id, name) VALUES (8, 'x'), (9, 'x')"));
    let import = site.foreseen("id,name,up\n1,x,2\n2,x,1\n3,x,1\n8,x,9\n9,x,8\n", "").counts("updated 2, rejected 3");
    import.rejects(&[(2, "cycle"), (3, "cycle"), (4, "cycle")]);
}

#[test]
fn a_lookup_must_be_narrowed_where_what_it_stores_is_only_part_of_a_key() {
    let site = configured(
        "CREATE TABLE teams (club int, id int, name text, PRIMARY KEY (club, id));
         INSERT INTO teams VALUES (1, 1, 'Sales'), (2, 1, 'Ops');
         CREATE TABLE t (k text PRIMARY KEY, club int, team int, FOREIGN KEY (club, team) REFERENCES teams)",
        "targets.t.fields.team.lookup = 'teams.name'",
    );
    site.import("k,club,team\na,1,Ops\n", "").fails("lookup_where");
    site.write("rowlift.toml", "targets.t.fields.team = { lookup = 'teams.name', lookup_where = 'club = :club' }");
    site.import("k,team\na,Ops\nb,Sales\n", "--set club=1").counts("created 1, rejected 1");
}

#[test]
fn a_name_is_found_however_its_type_pads_or_prints_it() {
    let site = configured(
        "CREATE TABLE hosts (id int PRIMARY KEY, address inet); INSERT INTO hosts VALUES (7, '10.0.0.1');
         CREATE TABLE t (code char(4) PRIMARY KEY, parent char(4) REFERENCES t, host int REFERENCES hosts);
         CREATE TABLE steps (n numeric PRIMARY KEY, after numeric REFERENCES steps)",
        "targets.t.fields = { parent.lookup = 't.code', host.lookup = 'hosts.address' }",
    );
    site.foreseen("code,parent,host\na,b,10.0.0.1\nb,,\n", "").counts("created 2");
    site.holds(&["a   |b   |7", "b   |NULL|NULL"]);
    site.foreseen("n,after\n1,2.0\n2,\n", "--into steps").counts("created 2");
}

#[test]
fn a_cycle_is_told_by_its_reference() {
    let table = "CREATE TABLE t (k int PRIMARY KEY, name text, up int REFERENCES t)";
    let site = configured(table, "targets.t.fields.up.lookup = 't.name'");
    let import = site.foreseen("k,name,up\n3,Boss,Boss\n4,Aide,Boss\n", "");
    let cycle = [(2, "up: \"Boss\" is what this new row itself"), (3, "up: \"Boss\" is a row in or below a cycle")];
    import.counts("rejected 2").rejects(&cycle);
}

#[test]
fn a_value_that_is_looked_up_for_all_rows_moves_no_stored_row() {
    let table =
        "CREATE TABLE shops (id int PRIMARY KEY, name text); INSERT INTO shops VALUES (1, 'North'), (2, 'South');
        CREATE TABLE t (k int PRIMARY KEY, shop int); INSERT INTO t VALUES (7, 2)";
    let site = configured(table, "targets.t.fields.shop = { ask = true, lookup = 'shops.name' }");
    site.foreseen("k\n7\n8\n", "--set shop=North").counts("created 1, rejected 1");
    site.holds(&["7|2", "8|1"]);
}

#[test]
fn a_check_says_that_it_cannot_filter_the_files_own_rows() {
    let table = "CREATE TABLE t (k int PRIMARY KEY, name text, up int REFERENCES t)";
    let site = configured(table, "targets.t.fields.up = { lookup = 't.name', lookup_where = 'k > 1' }");
    site.import("k,name,up\n1,a,\n2,b,a\n", "--check").says("notes", "lookup_where");
}
