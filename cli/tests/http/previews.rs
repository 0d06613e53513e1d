//! The first rows, and the suggested mapping.

use serde_json::{Value, json};

use super::client::{Answer, Client, serve};
use crate::support::{Site, assert_contains, counts, id};

fn bases(reply: &Value) -> Vec<&str> {
    reply["columns"].as_array().unwrap().iter().map(|column| column["basis"].as_str().unwrap()).collect()
}

#[test]
fn suggestions_come_from_names_near_misses_and_the_users_last_choice() {
    let site = Site::new();
    let (_server, ana, ben) = (serve(&site, "api", ""), Client::of(&site, "ana"), Client::of(&site, "ben"));
    let file = format!("Price list\nSKU;Name;Prise;Note;Note\n{}", "A;Lamp;1,50;x;y\n".repeat(20));
    let (path, first) = ana.upload("target=products", &file);
    assert_eq!(first["mapping"], json!({"SKU": "sku", "Name": "name", "Prise": "price"}));
    assert_eq!(bases(&first), ["name", "name", "similar", "none", "none"]);
    assert_eq!((&first["columns"][4]["name"], &first["read_as"]["header_row"]), (&json!("#5"), &json!(2)));
    assert_eq!(first["preview"], json!(vec![["A", "Lamp", "1,50", "x", "y"]; 10]));

    let swapped = json!({"SKU": "name", "Name": "sku"});
    ana.send(&format!("PUT {path}/mapping"), json!({"mapping": {"SKU": "name", "Name": "sku", "Prise": null}}))
        .json(200);
    assert_eq!(ana.ask(&format!("GET {path}/preview")).json(200)["mapping"], swapped);
    let (_, again) = ana.upload("target=products", &file);
    assert_eq!((&again["mapping"], &bases(&again)[..3]), (&swapped, &["remembered"; 3][..]));
    assert_eq!(ben.upload("target=products", &file).1["mapping"], first["mapping"]);
}

#[test]
fn no_reply_or_page_shows_a_secret() {
    let site = Site::new();
    let (_server, ana) = (serve(&site, "up", ""), Client::of(&site, "ana"));
    let file = "Email,Name,Password,Notes\na@x.org,Ana,hunter-22,was hunter-11\n\
        c@x.org,hunter-44,x,y,z\nd@x.org,hunter-55\ne@x.org,Eve,hunter,\n";
    let (path, reply) = ana.upload("target=learners&set=workspace_id%3DNorth", file);
    assert_eq!(reply["preview"][0], json!(["a@x.org", "Ana", "", ""]));
    let mut seen = vec![reply.to_string()];

    let page = path.trim_start_matches("/api");
    for slip in ["", "header_row=2", "delimiter=%3B"] {
        seen.push(ana.ask(&format!("GET {page}/columns?{slip}")).text);
    }
    let map = |change| ana.send(&format!("PUT {path}/mapping"), change);
    assert_contains(
        map(json!({"mapping": {"Email": "email", "Password": "name"}})).problem(422),
        "seems to hold secrets",
    );
    assert_contains(map(json!({"options": {"replace": {"password_hash": {"a": "b"}}}})).problem(422), "is a secret");
    seen.push(map(json!({"options": {"header_row": 2}})).problem(422));
    seen.push(
        ana.send("POST /api/imports?target=learners", "a@x.org,Ana,hunter-22\nb@x.org,Ben,hunter-33\n").problem(422),
    );

    let by_chance = "a@x.org,Ana,email,hunter-22\nb@x.org,Ben,phone,hunter-33\n";
    seen.push(ana.send("POST /api/imports?target=learners", by_chance).problem(422));
    let joined = "Email,Name,Password\na@x.org,Ana,hunter-22\nEmail,Password,Name\nb@x.org,hunter-33,Benedictus\n";
    seen.push(ana.upload("target=learners&set=workspace_id%3DNorth", joined).1.to_string());

    for action in ["check", "start"] {
        ana.ask(&format!("POST {path}/{action}")).json(200);
        assert_eq!(counts(&ana.follow(&path)), "total 4, created 1, rejected 3");
        let places = [path.clone(), format!("{path}/rejects.csv"), page.into(), format!("{page}/rejects")];
        let answers = places.map(|place| ana.ask(&format!("GET {place}")));
        assert_eq!(answers.each_ref().map(|answer| answer.status), [200; 4]);
        seen.extend(answers.map(|answer| answer.text));
    }
    assert_eq!(seen.iter().find(|text| text.contains("hunter")), None);
}

#[test]
fn a_member_that_only_late_json_objects_have_is_a_column_too() {
    let site = Site::new();
    let (_server, ana) = (serve(&site, "up", ""), Client::of(&site, "ana"));
    // More than a preview looks at.
    let early = format!("{{\"filler\": \"{}\", \"sku\": \"A\"}}\n", "x".repeat(1 << 20)).repeat(5);
    let file = |sku: &str, member: &str| format!("{early}{}\n", json!({"sku": sku, member: "Lamp"}));
    for (sku, member, options) in [("B", "name", ""), ("C", "late", "--map late=name")] {
        site.write("rows.jsonl", file(sku, member));
        let import = id(&site.json(&format!("import rows.jsonl --into products --detach {options}"), 0));
        site.output(&format!("wait {import}"), 3);
    }
    assert_eq!(ana.upload("target=products&map=late%3Dname", &file("D", "late")).1["mapping"]["late"], "name");

    let (path, _) = ana.upload("target=products", &file("E", "name"));
    let form = ana.request(&format!("POST {}/columns", path.trim_start_matches("/api")));
    let form = form.header("content-type", "application/x-www-form-urlencoded").body("column.0=&column.1=sku");
    assert_eq!(Answer::to(form).status, 303);
    ana.follow(&path);
    ana.ask(&format!("POST {path}/start")).json(200);
    assert_eq!(ana.follow(&path)["ignored_columns"], json!(["filler"]));
    assert_eq!(site.sql("SELECT sku, name FROM products ORDER BY 1"), "B|Lamp\nC|Lamp\nE|Lamp");
}
