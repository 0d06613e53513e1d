//! What becomes of rows: the promises of `docs/importing.md`, `docs/undo.md` and `docs/targets.md`.
//!
//! Unless its options say otherwise, a scenario imports into the table or target `t`.

mod atomic;
mod binary;
mod check;
mod columns;
mod config;
mod constraints;
mod documents;
mod keys;
mod ledger;
mod lookups;
mod model;
mod properties;
mod rejects;
mod roles;
mod rows;
mod servers;
mod triggers;
mod types;
mod undo;

use serde_json::Value;

use crate::support::{Site, assert_contains, counts, id};

pub fn site(schema: &str) -> Site {
    let site = Site::new();
    site.sql(schema);
    site
}

pub fn configured(schema: &str, config: &str) -> Site {
    let site = site(schema);
    site.write("rowlift.toml", config);
    site
}

/// `header`, then `row(n)` for each n from 1 to `rows`.
pub fn file(header: &str, rows: u32, row: impl Fn(u32) -> String) -> String {
    (1..=rows).fold(format!("{header}\n"), |file, n| file + &row(n) + "\n")
}

/// SQL for a row trigger on `t`.
pub fn trigger(name: &str, when: &str, body: &str) -> String {
    format!(
        "CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN coalesce(NEW, OLD); END $$;
         CREATE TRIGGER {name} {when} FOR EACH ROW EXECUTE FUNCTION {name}();"
    )
}

/// What a command that prints a summary did.
pub struct Done<'a> {
    site: &'a Site,
    pub summary: Value,
    pub exit: Option<i32>,
    pub rejects_file: String,
}

impl Site {
    pub(super) fn done(&self, line: &str) -> Done<'_> {
        let ran = self.run(&format!("{line} --json"));
        Done { site: self, summary: ran.json(), exit: ran.status, rejects_file: String::new() }
    }

    pub(super) fn import(&self, file: &str, options: &str) -> Done<'_> {
        self.write("rows.csv", file);
        self.write("rejects.csv", "");
        let into = if options.contains("--into") { "" } else { "--into t" };
        let done = self.done(&format!("import rows.csv --rejects rejects.csv {into} {options}"));
        Done { rejects_file: self.read("rejects.csv"), ..done }
    }

    /// Imports after a check, which must have foreseen every outcome.
    #[track_caller]
    pub(super) fn foreseen(&self, file: &str, options: &str) -> Done<'_> {
        let (check, import) = (self.import(file, &format!("{options} --check")), self.import(file, options));
        let figures =
            |done: &Done| ["rows", "documents", "changes", "differing"].map(|name| done.summary[name].clone());
        assert_eq!((figures(&check), check.exit), (figures(&import), import.exit), "{:?}", check.rejected());
        assert_eq!(check.rejected_rows(), import.rejected_rows());
        import
    }

    #[track_caller]
    pub(super) fn gives(&self, query: &str, rows: &[&str]) {
        assert_eq!(self.sql(query), rows.join("\n"));
    }

    /// Asserts the whole of `t`, in the order of its first column.
    #[track_caller]
    pub(super) fn holds(&self, rows: &[&str]) {
        self.gives("SELECT * FROM t ORDER BY 1, t::text", rows);
    }
}

impl<'a> Done<'a> {
    /// Asserts that it ran to its end with these counts, and with the exit status that goes with them.
    #[track_caller]
    pub fn counts(self, expected: &str) -> Self {
        assert_eq!(self.summary["error"], Value::Null);
        let (total, found) = (&self.summary["rows"]["total"], counts(&self.summary));
        assert_eq!(found, format!("total {total}, {expected}"), "{:?}", self.rejected());
        let numbers = expected.split([' ', ',']).filter_map(|word| word.parse::<u64>().ok());
        assert_eq!(*total, numbers.sum::<u64>());
        assert_eq!(self.exit, Some(if expected.contains("rejected") { 3 } else { 0 }));
        self
    }

    #[track_caller]
    pub fn fails(self, reason: &str) -> Self {
        assert_eq!(self.exit, Some(1), "{}", self.summary);
        assert_contains(self.summary["error"].as_str().unwrap(), reason);
        self
    }

    /// Each rejected row's number and errors.
    pub fn rejected(&self) -> Vec<(u32, String)> {
        let file = &self.rejects_file;
        let records =
            csv::ReaderBuilder::new().flexible(true).from_reader(file.as_bytes()).into_records().map(Result::unwrap);
        records.map(|record| (record[0].parse().unwrap(), record[2].to_owned())).collect()
    }

    pub fn rejected_rows(&self) -> Vec<u32> {
        self.rejected().into_iter().map(|(row, _)| row).collect()
    }

    /// Asserts which rows are rejected, each with one or more parts of its errors.
    #[track_caller]
    pub fn rejects(self, expected: &[(u32, &str)]) -> Self {
        let rejected = self.rejected();
        let mut rows: Vec<u32> = expected.iter().map(|(row, _)| *row).collect();
        rows.dedup();
        assert_eq!(Vec::from_iter(rejected.iter().map(|(row, _)| *row)), rows, "{rejected:#?}");
        for (row, part) in expected {
            assert_contains(&rejected.iter().find(|(own, _)| own == row).unwrap().1, part);
        }
        self
    }

    /// Runs a command on this import.
    pub fn then(&self, command: &str) -> Done<'a> {
        self.site.done(&format!("{command} {}", id(&self.summary)))
    }

    /// Undoes it after a preview, and asserts the figures of both that are not zero.
    #[track_caller]
    pub fn undoes(&self, expected: &str) -> Done<'a> {
        self.then("undo --check").undid(expected);
        self.then("undo").undid(expected)
    }

    #[track_caller]
    pub fn undid(self, expected: &str) -> Self {
        let undo = &self.summary["undo"];
        let shown = ["deleted", "restored", "kept", "gone"].into_iter().filter(|name| undo[name] != 0);
        let found = shown.map(|name| format!("{name} {}", undo[name])).collect::<Vec<_>>().join(", ");
        assert_eq!(found, expected, "{} {}", self.summary["error"], undo["kept_rows"]);
        assert_eq!(self.exit, Some(if expected.contains("kept") { 3 } else { 0 }));
        self
    }

    /// Asserts that this member of the summary mentions `part`.
    #[track_caller]
    pub fn says(self, member: &str, part: &str) -> Self {
        assert_contains(self.summary[member].to_string(), part);
        self
    }
}
