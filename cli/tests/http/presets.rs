//! What a target has decided stays decided, however a request spells it and wherever its options come from.

use serde_json::json;

use super::client::{Client, serve};
use crate::support::{Site, assert_contains, counts, id};

const NORTH: &str = r#"
    [targets.north]
    table = "learners"
    key = ["email"]
    columns = ["name", "workspace_id"]
    set = { Workspace_ID = 1 }
    fields.team_id = { ask = true, required = false, lookup = "teams.name", lookup_where = "workspace_id = :workspace_id" }
"#;

#[test]
fn a_preset_value_scopes_the_menus_and_is_no_field() {
    let site = Site::new();
    let (_server, ana) = (serve(&site, "api", NORTH), Client::of(&site, "ana"));
    let page = ana.ask("GET /new/north?set.workspace_id=2").text;
    assert!(page.contains(">Red<") && !page.contains("Blue"), "{page}");
    let targets = ana.ask("GET /api/targets").json(200);
    let fields = targets[1]["fields"].as_array().unwrap().iter().map(|field| field["name"].as_str().unwrap());
    assert_eq!(Vec::from_iter(fields), ["email", "name", "team_id"]);
    assert_eq!(ana.ask("GET /api/targets/north/template.csv").text, "\u{feff}email,name\n");
    assert_contains(ana.ask("POST /api/uploads?target=north&set=workspace_id%3D2").problem(422), "decided");
}

#[test]
fn the_command_line_overrides_a_preset_or_inherited_value_in_any_spelling() {
    let site = Site::new();
    let _server = serve(&site, "api", NORTH);
    site.write("rows.csv", "email,name\na,Ana\n,Ben\n");
    site.output("import rows.csv --into north --set WORKSPACE_ID=2", 3);
    site.output("import rows.csv --into learners --set workspace_id=North --check --rejects rejects.csv", 3);
    site.write("fixed.csv", site.read("rejects.csv").replace(",,Ben", ",b,Ben"));
    site.output("import fixed.csv --into learners --set WorkspaceId=South", 0);
    assert_eq!(site.sql("SELECT email, workspace_id FROM learners ORDER BY 1"), "a|2\nb|2");
    let twice = site.run("import rows.csv --into north --set name=A --set NAME=B").exited(1);
    assert_contains(twice.stderr, "name is given two values");
}

#[test]
fn set_reaches_the_asked_column_and_not_its_namesake_in_the_other_table() {
    let site = Site::new();
    site.sql(
        "CREATE TABLE orders (code text PRIMARY KEY, shop integer, owner integer);
         CREATE TABLE order_lines (code text REFERENCES orders, item text, shop integer, owner integer)",
    );
    let orders = "[targets.orders]\nkey = ['code']\nfields.shop = { ask = true }\n\
        lines = { table = 'order_lines', columns = ['item'], fields.owner = { ask = true } }";
    let (_server, ana) = (serve(&site, "up", orders), Client::of(&site, "ana"));
    let (query, file) = ("target=orders&start=true&set=shop%3D1&set=lines.owner%3D2", "code,item\nA,Lamp\n");
    for namesake in ["lines.shop", "owner"] {
        let refusal = ana.send(&format!("POST /api/imports?{query}&set={namesake}%3D7"), file).problem(422);
        assert_contains(refusal, &format!("{namesake} cannot be set"));
    }
    ana.follow(&ana.upload(query, file).0);
    assert_eq!(site.sql("SELECT * FROM orders JOIN order_lines USING (code)"), "A|1|NULL|Lamp|NULL|2");
}

#[test]
fn rejects_of_rejects_bring_no_option_from_the_command_line() {
    let site = Site::new();
    let (_server, ana) = (serve(&site, "up", ""), Client::of(&site, "ana"));
    site.write("rows.csv", "sku,name,price\nA,Lamp,TODO\n");
    site.output("import rows.csv --into products --user ana --set featured=yes --rejects first.csv", 3);
    site.output("import first.csv --into products --user ana --rejects second.csv", 3);
    let (path, _) = ana.upload("target=products&start=true", &site.read("second.csv").replace("TODO", "5"));
    assert_eq!(counts(&ana.follow(&path)), "total 1, created 1");
    assert_eq!(site.sql("SELECT featured FROM products"), "NULL");
}

#[test]
fn preset_readings_and_a_preset_check_hold() {
    let site = Site::new();
    let trial = "[targets.trial]\ntable = 'products'\ncolumns = ['sku', 'name', 'price', 'released_on']\n\
        date_order = 'dmy'\ndecimal = 'point'\ncheck = true";
    let (_server, ana) = (serve(&site, "up", trial), Client::of(&site, "ana"));
    let file = "sku,name,price,released_on\nA,Lamp,1.250,03/04/2024\n";
    let (path, _) = ana.upload("target=trial", file);
    let read = |readings| ana.send(&format!("PUT {path}/mapping"), json!({"options": {"readings": readings}}));
    assert_contains(read(json!({"released_on": {"date_order": "mdy"}})).problem(422), "decided");
    assert_contains(read(json!({"price": {"decimal": "comma"}})).problem(422), "decided");
    read(json!({"price": {"decimal": "point"}})).json(200);

    ana.send("POST /api/imports?target=trial&start=true&check=false", file).problem(422);
    ana.ask(&format!("POST {path}/check")).json(200);
    assert_eq!(ana.follow(&path)["status"], "checked");
    assert_contains(ana.ask(&format!("POST {path}/start")).problem(422), "only checks");
    let review = ana.ask(&format!("GET {}", path.trim_start_matches("/api"))).text;
    assert!(review.contains("only checked here") && !review.contains("Import 1 row"));
    site.write("rows.csv", file);
    let checked = id(&site.json("import rows.csv --into trial --user ana", 0));
    assert_contains(ana.ask(&format!("POST /api/imports/{checked}/start")).problem(422), "only checks");
    assert_eq!(site.number("SELECT count(*) FROM products"), 0);
}

#[test]
fn a_null_sets_nothing_and_a_parameter_has_one_value() {
    let site = Site::new();
    let named = "[targets.named]\ntable = 'learners'\nkey = ['email']\nfields.name = { ask = true, required = false }";
    let (_server, ana) = (serve(&site, "up", named), Client::of(&site, "ana"));
    for twice in ["set=name%3DA&set=name%3DB", "map=email%3D&map=email%3Demail", "mode=insert&mode=update"] {
        assert_contains(
            ana.send(&format!("POST /api/imports?target=named&{twice}"), "email\na\n").problem(422),
            "twice",
        );
    }
    let (path, upload) = ana.upload("target=named&set=name%3DA&set=name%3DA", "email\na\n");
    ana.send(&format!("PUT {path}/mapping"), json!({"options": {"set": {"name": null}}})).json(200);
    ana.ask(&format!("POST {path}/start")).json(200);
    site.output(&format!("wait {}", id(&upload)), 0);
    assert_eq!(site.sql("SELECT email, name FROM learners"), "a|NULL");
}

#[test]
fn a_requests_readings_and_mapping_leave_presets_as_they_are() {
    let site = Site::new();
    site.sql("CREATE TABLE rates (code text PRIMARY KEY, name text, rate numeric, tax numeric, at timestamptz)");
    let rates = "[targets.rates]\ncolumns = ['code', 'name']\nmap = { Item = 'code' }\nmap_only = true\n\
        set = { rate = 1.125, at = '2024-01-01 10:00' }\nfields.tax = { ask = true }";
    let (_server, ana) = (serve(&site, "up", rates), Client::of(&site, "ana"));
    let (query, file) = ("target=rates&start=true&decimal=comma&timezone=Asia/Tokyo", "Item,name\nA,Lamp\n");
    let refusal = |more| ana.send(&format!("POST /api/imports?{query}&{more}"), file).problem(422);
    assert_contains(refusal("set=tax%3D1.125"), "unclear beside decimal commas");
    assert_contains(refusal("set=tax%3D0.19&map=name%3Dname"), "decides");
    ana.follow(&ana.upload(&format!("{query}&set=tax%3D0.19"), file).0);
    assert_eq!(site.sql("SELECT rate, tax, at = '2024-01-01 10:00Z' FROM rates"), "1.125|0.19|t");
}
