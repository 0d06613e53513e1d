//! The command line as a person and a script meet it.

use std::os::unix::fs::DirBuilderExt;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::faults::scene::{Scene, scene};
use crate::support::{Process, Site, assert_contains, counts, id, psql, until};

const IMPORT: &str = "import prices.csv --into products";

fn shop() -> Site {
    let site = Site::new();
    site.sql("CREATE TABLE products (sku text PRIMARY KEY, price numeric(6, 2) CHECK (price > 0))");
    site.sql("INSERT INTO products VALUES ('A', 1), ('B', 2)");
    site.write("prices.csv", "SKU,Price,Notes\nA,1.50,\nB,2,\nC,3,new\nD,tbd,\nE,tbd,\n");
    site
}

/// With single spaces, so that a test does not depend on the width of columns.
fn words(text: String) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Runs rowlift on a pseudo-terminal.
fn on_terminal(site: &Site, line: &str) -> Process {
    let line = format!("stty cols 120 rows 30; '{}' {line}", env!("CARGO_BIN_EXE_rowlift"));
    Process::spawn(site.program("script").env("TERM", "xterm").args(["-qec", &line, "/dev/null"]))
}

#[test]
fn the_summary_says_what_happened_and_what_to_do_next() {
    let site = shop();
    let said = words(site.output(&format!("{IMPORT} --rejects bad.csv"), 3));
    let import = id(&site.latest());
    assert_contains(&said, "5 rows 1 created 1 updated 1 unchanged 2 rejected Changed columns price 1 row");
    assert_contains(&said, "\"tbd\" 2 rows lines 5, 6");
    assert_contains(&said, "Ignored columns: \"Notes\"");
    assert_contains(&said, &format!("rowlift rejects {import}"));
    assert_eq!(site.read("bad.csv"), site.output(&format!("rejects {}", &import[..8]), 0));
    assert_eq!(words(site.output(&format!("status {import}"), 0)), said);
    assert_contains(words(site.output("list", 0)), "completed products 5 1 1 2 prices.csv");
}

#[test]
fn a_checks_report_can_be_forwarded() {
    let site = shop();
    let said = words(site.output(&format!("{IMPORT} --check"), 3));
    for part in ["Nothing was written", "1 would be created", "\"1.00\" → \"1.50\"", "\"tbd\" 2 rows lines 5, 6"] {
        assert_contains(&said, part);
    }
    assert!(!said.contains("undo"));
}

#[test]
fn undo_previews_and_lists_what_it_keeps() {
    let site = shop();
    let import = id(&site.json(IMPORT, 3));
    site.sql("UPDATE products SET price = 9 WHERE sku = 'C'");
    let preview = site.output(&format!("undo {import} --check"), 3);
    assert_contains(preview, "\n  0 rows  would be deleted\n  1 row   would be restored\n  1 row   would be kept\n");
    assert_eq!(site.latest()["status"], "completed");
    assert_contains(site.output(&format!("undo {import}"), 3), "line 4");
    let again = site.json(&format!("undo {import}"), 1);
    assert_eq!((id(&again), &again["status"]), (import, &json!("undone")));
    assert_contains(again["error"].as_str().unwrap(), "already");
}

#[test]
fn refusals_exit_with_1_name_the_cause_and_still_print_a_summary() {
    let site = shop();
    site.write("other.csv", "colour\nred\n");
    for (line, cause) in [
        ("import absent.csv --into products", "absent.csv"),
        ("import . --into products", "folder"),
        ("import prices.csv --into prodcts", "did you mean products"),
        ("import prices.csv --into products --user nobody", "no user"),
        ("import prices.csv --into products --rejects no/such/folder.csv", "--rejects"),
        ("import prices.csv --into products --rejects ./prices.csv", "overwrite"),
        ("import other.csv --into products --detach", "sku"),
        ("wait 12345678", "no import"),
        ("resume 12345678", "no import"),
        ("undo 12345678", "no import"),
        ("wait f4a", "at least its first four characters"),
    ] {
        let ran = site.run(&format!("{line} --json")).exited(1);
        assert_contains(ran.json()["error"].as_str().unwrap(), cause);
        assert_contains(ran.stderr, cause);
    }
    assert_eq!((site.json("list", 0), site.stored_files()), (json!([]), Vec::new()));
}

#[test]
fn a_refused_command_does_not_read_as_a_success() {
    let site = shop();
    let check = id(&site.json(&format!("{IMPORT} --check"), 3));
    assert_eq!(
        site.output(&format!("resume {check}"), 1),
        format!(
            "Nothing was done.\ncannot resume import {check}: its status is checked; it was only a check. \
             To import the file, run `rowlift import` without --check\nImport {check}\n"
        )
    );
    let on_screen = on_terminal(&site, &format!("resume {check}")).wait().exited(1).stdout;
    assert_eq!(on_screen.matches("cannot resume").count(), 1, "{on_screen}");

    site.write("prices.csv", "sku,price\nC,3\n");
    let import = id(&site.json(&format!("{IMPORT} --all-or-nothing"), 0));
    assert!(site.output(&format!("resume {import}"), 1).starts_with("Nothing was done.\n"));
    site.sql("UPDATE products SET price = 9");
    let said = site.output(&format!("undo {import}"), 1);
    assert!(said.starts_with("The import of prices.csv into products was not undone.\n"), "{said}");
    assert!(
        said.ends_with(&format!("Next\n  rowlift undo {import} --check  # see what an undo would do now\n")),
        "{said}"
    );
}

#[test]
fn a_server_whose_port_is_taken_does_not_say_that_it_has_started() {
    let site = Site::new();
    let _taken = std::net::TcpListener::bind(("127.0.0.1", site.port)).unwrap();
    for role in ["up", "api"] {
        let log = site.run(role).exited(1).stderr;
        assert!(log.contains("cannot listen") && !log.contains("has started"), "{log}");
    }
}

#[test]
fn an_s3_server_without_tls_is_refused_with_the_variable_that_allows_it() {
    let mut site = shop();
    site.set("ROWLIFT_FILES", "s3://imports");
    site.set("AWS_ENDPOINT", format!("http://127.0.0.1:{}", site.port));
    site.set("AWS_ACCESS_KEY_ID", "key");
    site.set("AWS_SECRET_ACCESS_KEY", "secret");
    assert_contains(site.output(IMPORT, 1), "AWS_ALLOW_HTTP=true");
}

#[test]
fn the_help_explains_a_users_name() {
    let site = Site::new();
    assert_contains(words(site.output("user add --help", 0)), "<NAME> The name to sign in with");
    for command in ["user password", "user remove", "token create"] {
        assert_contains(words(site.output(&format!("{command} --help"), 0)), "<NAME> The user's name");
    }
}

#[test]
fn wrong_usage_exits_with_2() {
    let site = shop();
    for options in ["--mode merge", "--map x", "--set =1", "--set a=1 --set a=2", "--timezone Mars", "--max-rate 0"] {
        site.run(&format!("{IMPORT} {options}")).exited(2);
    }
    for line in ["", "import prices.csv", "cleanup --older-than 7", "worker --concurrency 0"] {
        site.run(line).exited(2);
    }
}

#[test]
fn settings_come_from_an_applications_dotenv_and_the_file_from_standard_input() {
    let mut site = shop();
    site.unset("DATABASE_URL");
    assert_contains(site.run("list").exited(1).stderr, "rowlift demo");
    site.write(".env", format!("APP_NAME=My Shop\nDATABASE_URL={}\nROWLIFT_FILES=overruled\n", site.database_url()));
    let summary = site.run_with_input("import - --into products --json", "sku\nZ\n").exited(0).json();
    assert_eq!(counts(&summary), "total 1, created 1");
    assert!(!site.stored_files().is_empty());
}

#[test]
fn a_files_text_cannot_command_the_terminal() {
    let site = shop();
    site.write("prices.csv", "sku,price,\"no\u{1b}]0;tes\u{7}\"\nA,\"\u{1b}[2J\u{9b}2J\u{202e}x\r\ny\",\n");
    let said = site.run(IMPORT).exited(3).text();
    assert_contains(&said, "\\u{1b}[2J");
    let import = id(&site.latest());
    let json = site.output(&format!("status {import} --json"), 0);
    let rejects = on_terminal(&site, &format!("rejects {import}")).wait().exited(0).stdout;
    assert_contains(&rejects, "import_row");
    assert!(![said, json, rejects].concat().contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']));
    assert_contains(site.output(&format!("rejects {import}"), 0), "\u{1b}[2J");
}

#[test]
fn progress_is_a_bar_on_a_terminal_and_log_lines_elsewhere() {
    let mut site = scene();
    site.set("ROWLIFT_LOG_FORMAT", "json");
    let (import, importer) = site.importer_at_gate();
    until("progress is logged", || importer.stderr().contains("writing"));
    let line: Value =
        serde_json::from_str(importer.stderr().lines().find(|line| line.contains("writing")).unwrap()).unwrap();
    assert!(line["import"] == import && line["memory"].is_string() && line["total"] == 11_880, "{line}");

    let mut waiter = on_terminal(&site, &format!("wait {import}"));
    until("the bar is drawn", || waiter.stdout().contains("of 11,880 rows"));
    site.open_gate();
    assert_contains(waiter.wait().exited(3).stdout, "Imported items.csv");
}

#[test]
fn targets_shows_each_fields_rules() {
    let site = shop();
    site.write("rowlift.toml", "[targets.prices]\ntable = \"products\"\nfields.sku = { aliases = [\"Item no\"] }\n");
    let said = site.output("targets", 0);
    for part in ["prices (in rowlift.toml; table products)", "also called \"Item no\"", "price > 0"] {
        assert_contains(&said, part);
    }
    assert_eq!(site.json("targets products", 0)[0]["fields"][0]["required"], true);
    assert_contains(site.run("targets prodcts").exited(1).stderr, "did you mean");
}

#[test]
fn doctor_reports_every_problem_at_once() {
    let mut site = shop();
    site.output("doctor", 0);
    site.write("rowlift.toml", "[targets.products]\ncolumns = [\"prise\"]\n");
    site.set("ROWLIFT_FILES", "prices.csv/files");
    site.use_redis().process.kill();
    let findings = site.json("doctor", 1);
    let problems = findings.as_array().unwrap().iter().filter(|finding| finding["verdict"] == "problem");
    assert_eq!(
        problems.map(|finding| &finding["subject"]).collect::<Vec<_>>(),
        ["file store", "Redis", "target products"]
    );
}

#[test]
fn completions_know_the_commands() {
    assert_contains(Site::new().output("completions bash", 0), "recover-stuck");
}

#[test]
fn the_demo_needs_no_set_up_and_leaves_nothing_behind() {
    let mut site = Site::new();
    site.unset("DATABASE_URL");
    let private = site.path("tmp");
    std::fs::DirBuilder::new().mode(0o700).create(&private).unwrap();
    site.set("TMPDIR", private.display());
    assert_contains(words(site.output("demo --rows 50 --exit", 0)), "50 rows 49 created 1 rejected");

    let mut demo = site.spawn("demo --rows 50");
    until("the demo is up", || demo.stdout().contains("Ctrl-C"));
    let said = demo.stdout();
    let after = |start: &str| said.split_once(start).unwrap().1.lines().next().unwrap();
    let (url, folder) = (after("DATABASE_URL="), std::path::Path::new(after("  cd ")));
    site.unset("ROWLIFT_FILES");
    let mut messy = site.command("import price-list.csv --into products --json");
    let summary = Process::spawn(messy.current_dir(folder)).wait().exited(3).json();
    assert_eq!(counts(&summary), "total 20, created 6, updated 4, unchanged 3, skipped 1, rejected 6");

    demo.signal(Signal::SIGINT);
    demo.wait().exited(0);
    assert!(!folder.exists() && psql(url, "SELECT").is_err());
}

#[test]
fn a_reader_that_leaves_early_is_no_failure() {
    let site = shop();
    site.export("prices.csv", "SELECT n AS sku, 'tbd' AS price FROM generate_series(1, 5000) n");
    let import = id(&site.json(&format!("{IMPORT} --halt-above 100%"), 3));
    let script = format!("set -o pipefail; \"$0\" rejects {import} | head -n 1");
    let ran = Process::spawn(site.program("bash").args(["-c", &script, env!("CARGO_BIN_EXE_rowlift")])).wait();
    assert_eq!(ran.exited(0).stderr, "");
}

#[test]
fn the_report_hints_at_a_marker_of_blanks_but_not_at_a_column_left_out_on_purpose() {
    let site = crate::engine::site("CREATE TABLE t (k int PRIMARY KEY, n int, note text)");
    site.write("t.csv", "k,n,note\n1,\\N,x\n");
    let report = site.output("import t.csv --into t --map note=", 3);
    assert_contains(&report, "--null '\\N'");
    assert!(!report.contains("did you mean"), "{report}");
}
