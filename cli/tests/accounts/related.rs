//! Fields that are chosen once, lookups that they scope, and the target's own SQL.

use super::{HEADER, IMPORT, edit_target, generate, learners};
use crate::support::{assert_contains, counts, id};

#[test]
fn an_asked_field_must_be_set_and_found_before_any_write() {
    let (site, _service) = learners();
    let refusal = |options| site.run(&format!("import learners.csv --into learners {options}")).exited(1).text();
    assert_contains(refusal(""), "--set workspace_id=");
    assert_contains(refusal("--set workspace_id=West"), "not in workspaces.name");
    assert_contains(refusal("--set workspace_id=South --set password_hash=12345678"), "give it in the file");
    assert_eq!(site.number("SELECT count(*) FROM users"), 0);
}

#[test]
fn an_asked_field_is_part_of_the_key_scopes_lookups_and_is_never_read_from_the_file() {
    let (site, service) = learners();
    let rows = "North,a@x.org,A,sales,zebra-one\nNorth,b@x.org,B,Legal,zebra-two\n";
    site.write("learners.csv", format!("workspace_id,{HEADER}{rows}"));
    let south = site.json(IMPORT, 3);
    assert_eq!(counts(&south), "total 2, created 1, rejected 1");
    assert_eq!(south["ignored_columns"][0], "workspace_id");
    assert_eq!(service.requests()[0].row()["team_id"], 4);
    assert_eq!(counts(&site.json(&IMPORT.replace("South", "north"), 0)), "total 2, created 2");
    assert_eq!(counts(&site.json(IMPORT, 3)), "total 2, skipped 1, rejected 1");
    let stored = site.sql("SELECT workspace_id, email, team_id FROM users ORDER BY 1, 2");
    assert_eq!(stored, "1|a@x.org|1\n1|b@x.org|3\n2|a@x.org|4");
}

#[test]
fn a_row_whose_after_create_fails_is_rejected_whole() {
    for timing in ["NOT DEFERRABLE", "INITIALLY DEFERRED"] {
        let (site, service) = learners();
        generate(&site, 9);
        site.sql(&format!(
            "CREATE FUNCTION vet() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                 IF (SELECT name FROM users WHERE id = NEW.user_id) = 'User 4' THEN RAISE 'no seat left'; END IF;
                 RETURN NEW;
             END $$;
             CREATE CONSTRAINT TRIGGER vet AFTER INSERT ON memberships {timing} FOR EACH ROW EXECUTE FUNCTION vet()"
        ));
        let summary = site.json(IMPORT, 3);
        assert_eq!(counts(&summary), "total 9, created 8, rejected 1");
        assert_contains(summary["problems"].to_string(), "no seat left");
        let whole = "SELECT count(id), count(user_id) FROM users FULL JOIN memberships ON user_id = id";
        assert_eq!(site.sql(whole), "8|8");
        service.assert_granted(8);
        for request in service.requests() {
            assert_eq!(
                site.sql(&format!("SELECT email FROM users WHERE id = {}", request.row()["id"])),
                request.email()
            );
        }
    }
}

#[test]
fn an_after_create_that_cannot_run_fails_the_import_and_rejects_no_row() {
    let (site, service) = learners();
    generate(&site, 1);
    site.sql("ALTER TABLE memberships RENAME TO seats");
    let failed = site.json(IMPORT, 1);
    assert_contains(failed["error"].as_str().unwrap(), r#"after_create: relation "memberships" does not exist"#);
    assert_eq!((counts(&failed).as_str(), site.number("SELECT count(*) FROM users")), ("total 1", 0));
    site.sql("ALTER TABLE seats RENAME TO memberships");
    site.json(&format!("resume {}", id(&failed)), 0);
    service.assert_granted(1);
}

#[test]
fn a_row_that_an_undo_keeps_keeps_its_related_rows() {
    let (site, _service) = learners();
    generate(&site, 4);
    let import = id(&site.json(IMPORT, 0));
    site.sql(
        "UPDATE users SET name = 'Edited' WHERE name = 'User 1';
         UPDATE users SET password_hash = 'changed since' WHERE name = 'User 2';
         CREATE TABLE posts (author bigint REFERENCES users);
         INSERT INTO posts SELECT id FROM users WHERE name = 'User 3'",
    );
    site.run(&format!("undo {import} --check"));
    assert_eq!(site.number("SELECT count(*) FROM memberships"), 4);
    let undone = site.json(&format!("undo {import}"), 3);
    assert_eq!((undone["undo"]["deleted"].as_u64(), undone["undo"]["kept"].as_u64()), (Some(1), Some(3)));
    let whole = "SELECT name FROM users JOIN memberships ON user_id = id ORDER BY 1";
    assert_eq!(site.sql(whole), "Edited\nUser 2\nUser 3");
}

#[test]
fn a_row_whose_before_undo_fails_is_kept_whole() {
    let (site, _service) = learners();
    generate(&site, 3);
    let import = id(&site.json(IMPORT, 0));
    site.sql(
        "CREATE TABLE invoices (user_id bigint, workspace_id integer, FOREIGN KEY (user_id, workspace_id) REFERENCES memberships);
         INSERT INTO invoices SELECT id, workspace_id FROM users WHERE name = 'User 2'",
    );
    site.json(&format!("undo {import}"), 3);
    assert_eq!(site.sql("SELECT name, role FROM users FULL JOIN memberships ON user_id = id"), "User 2|learner");
}

#[test]
fn after_create_gets_only_new_rows_and_a_check_does_not_run_it() {
    let (site, _service) = learners();
    edit_target(&site, r#"mode = "insert""#, "");
    site.sql("INSERT INTO users VALUES (-1, 2, 'u1@example.org', 'Old name', NULL, 'kept')");
    generate(&site, 2);
    assert_contains(site.json(&format!("{IMPORT} --check"), 0)["notes"].to_string(), "the target's own SQL");
    assert_eq!(counts(&site.json(IMPORT, 0)), "total 2, created 1, updated 1");
    assert_eq!(site.sql("SELECT name FROM memberships JOIN users ON user_id = id"), "User 2");
}
