//! Random files into random tables. A failure prints its seed.

use std::ops::Range;

use fastrand::Rng;

use super::model::{self, Import};
use super::{Done, configured, file, site, trigger};
use crate::support::Site;

/// Undoes imports newest first. Each must give back what `query` gave before it, and keep nothing.
fn undo_all(site: &Site, query: &str, history: Vec<(String, Done)>) {
    for (before, import) in history.into_iter().rev() {
        let (undo, rows) = (import.then("undo"), &import.summary["rows"]);
        let figures = &undo.summary["undo"];
        assert_eq!(
            (undo.exit, &figures["deleted"], &figures["restored"]),
            (Some(0), &rows["created"], &rows["updated"]),
            "{figures}"
        );
        assert_eq!(site.sql(query), before);
    }
}

fn compare_with_the_model(seeds: Range<u64>, rows: Range<u32>) {
    const ALL: &str = "SELECT * FROM t ORDER BY k";
    for seed in seeds {
        let (site, mut random) = (site(model::SCHEMA), Rng::with_seed(seed));
        let mut table = if seed % 4 == 0 { Default::default() } else { model::random_table(&mut random, rows.end) };
        let copy = model::printed(&table, "\\N").into_iter().map(|row| row + "\n");
        site.sql(&format!("COPY t FROM STDIN (DELIMITER '|');\n{}\\.\nANALYZE t", String::from_iter(copy)));
        if seed % 3 == 0 {
            site.sql(&trigger("idle", "AFTER INSERT OR UPDATE OR DELETE ON t", "NULL"));
        }
        let mut history = Vec::new();
        for _ in 0..3 {
            let size = random.u32(rows.clone());
            let import = Import::random(&mut random, size, rows.end);
            println!("seed {seed}, {size} rows: {}", import.options());
            let (before, (counts, rejected)) = (model::printed(&table, "NULL").join("\n"), import.apply(&mut table));
            let done = site.foreseen(&import.file(), &import.options());
            assert_eq!(done.rejected_rows(), rejected);
            assert_eq!(site.sql(ALL), model::printed(&table, "NULL").join("\n"));
            history.push((before, done.counts(&counts)));
        }
        undo_all(&site, ALL, history);
    }
}

#[test]
fn small_imports_match_the_model_their_checks_and_their_undos() {
    compare_with_the_model(0..8, 1..60);
}

/// From 2,000 rows on, the plan surveys the table instead of leaving it to the chunks to probe.
#[test]
fn large_imports_match_the_model_their_checks_and_their_undos() {
    compare_with_the_model(100..103, 1700..2700);
}

/// The file's outcomes have no model here. Its check must foresee them, and its undo must be exact.
fn foresee_and_undo(site: &Site, query: &str, header: &str, row: impl Fn(&mut Rng) -> String) {
    for seed in 0..3 {
        let (mut random, mut history) = (Rng::with_seed(seed), Vec::new());
        for _ in 0..3 {
            let rows: Vec<String> = (0..40).map(|_| row(&mut random)).collect();
            let file = file(header, 40, |n| rows[n as usize - 1].clone());
            let options = ["", "--blank clear", "--duplicates last", "--mode insert"][random.usize(..4)];
            println!("seed {seed}: {options}\n{file}");
            history.push((site.sql(query), site.foreseen(&file, options)));
        }
        undo_all(site, query, history);
    }
}

fn maybe(random: &mut Rng, below: u8) -> String {
    if random.bool() { random.u8(..below).to_string() } else { String::new() }
}

#[test]
fn rows_that_refer_to_each_other_are_foreseen_and_undone() {
    let site = configured(
        "CREATE TABLE t (id serial PRIMARY KEY, code text UNIQUE, boss int REFERENCES t, twin text REFERENCES t (code),
             n int CHECK (n < 9))",
        "targets.t.fields.boss.lookup = 't.code'",
    );
    foresee_and_undo(&site, "SELECT * FROM t ORDER BY id", "code,boss,twin,n", |random| {
        format!("{},{},{},{}", random.u8(..40), maybe(random, 30), maybe(random, 30), maybe(random, 10))
    });
}

#[test]
fn documents_are_foreseen_and_undone() {
    let site = configured(
        "CREATE TABLE t (id serial PRIMARY KEY, no int UNIQUE, desk int, updated_at timestamp);
         CREATE TABLE lines (id serial PRIMARY KEY, t int REFERENCES t, item int, qty int CHECK (qty < 9), UNIQUE (t, item))",
        "targets.t.lines.table = 'lines'",
    );
    foresee_and_undo(
        &site,
        "SELECT * FROM t ORDER BY id; SELECT * FROM lines ORDER BY id",
        "no,desk,item,qty",
        |random| format!("{},{},{},{}", random.u8(..25), maybe(random, 2), maybe(random, 4), maybe(random, 10)),
    );
}
