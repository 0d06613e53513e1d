//! An import done the slow way, one row after the other, for the property tests to compare with.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

pub const SCHEMA: &str =
    "CREATE TABLE t (k int PRIMARY KEY, name text NOT NULL, qty int NOT NULL DEFAULT 7 CHECK (qty >= 0),
    tag text UNIQUE, seat int UNIQUE)";
const COLUMNS: [&str; 4] = ["name", "qty", "tag", "seat"];
const NAME: usize = 0;
const QTY: usize = 1;
const UNIQUE: [usize; 2] = [2, 3];

/// A cell for each of `COLUMNS`.
type Cells = [Option<String>; 4];
pub type Table = BTreeMap<u32, Cells>;

pub struct Import {
    mode: &'static str,
    clears: bool,
    last_wins: bool,
    /// Which of `COLUMNS` the file has.
    columns: Vec<usize>,
    rows: Vec<(Option<u32>, Cells)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Created,
    Updated,
    Unchanged,
    Skipped,
    Rejected,
}

/// About `keys / 2` rows.
pub fn random_table(random: &mut Rng, keys: u32) -> Table {
    let row = |k: u32| {
        let unique = |random: &mut Rng| (random.u8(..4) == 0).then(|| k.to_string());
        random.bool().then(|| (k, [Some("a".into()), Some(random.u8(..2).to_string()), unique(random), unique(random)]))
    };
    (0..keys).filter_map(row).collect()
}

/// As `psql` prints it, or with `\N` as `COPY` reads it.
pub fn printed(table: &Table, null: &str) -> Vec<String> {
    let cells = |cells: &Cells| cells.each_ref().map(|cell| cell.as_deref().unwrap_or(null)).join("|");
    table.iter().map(|(k, row)| format!("{k}|{}", cells(row))).collect()
}

impl Import {
    pub fn random(random: &mut Rng, rows: u32, keys: u32) -> Import {
        let columns: Vec<usize> = (0..COLUMNS.len()).filter(|&n| n == NAME || random.u8(..5) > 0).collect();
        let mode = ["upsert", "upsert", "upsert", "insert", "update", "append"][random.usize(..6)];
        let (clears, last_wins) = (random.u8(..3) == 0, random.u8(..3) == 0);
        let mut cell = |n: usize| {
            let choices: &[&str] = match n {
                _ if !columns.contains(&n) => &[""],
                NAME => &["a", "a", "a", "a", "a", "b", ""],
                QTY => &["0", "0", "0", "1", "1", "1", "", "-1", "lots"],
                _ => return (random.u8(..3) == 0).then(|| random.u32(..keys / 2).to_string()),
            };
            Some(choices[random.usize(..choices.len())].to_owned()).filter(|cell| !cell.is_empty())
        };
        let cells: Vec<Cells> = (0..rows).map(|_| std::array::from_fn(&mut cell)).collect();
        // A row with no cell at all would not be a row.
        let row = |cells: Cells| ((random.u8(..40) > 0 || cells[NAME].is_none()).then(|| random.u32(..keys)), cells);
        Import { mode, clears, last_wins, columns, rows: cells.into_iter().map(row).collect() }
    }

    pub fn options(&self) -> String {
        let (blank, duplicates) =
            (["keep", "clear"][usize::from(self.clears)], ["reject", "last"][usize::from(self.last_wins)]);
        format!("--key k --halt-above 100% --mode {} --blank {blank} --duplicates {duplicates}", self.mode)
    }

    pub fn file(&self) -> String {
        let line = |k: String, cells: [&str; 4]| self.columns.iter().fold(k, |line, &n| line + "," + cells[n]) + "\n";
        let rows = self.rows.iter().map(|(k, cells)| {
            line(
                k.map(|k| k.to_string()).unwrap_or_default(),
                cells.each_ref().map(|cell| cell.as_deref().unwrap_or("")),
            )
        });
        line("k".into(), COLUMNS) + &String::from_iter(rows)
    }

    /// Changes `table`, and gives the counts and the numbers of the rejected rows.
    pub fn apply(&self, table: &mut Table) -> (String, Vec<u32>) {
        let mut outcomes = self.settle_repeats(table);
        // A unique value that a row gives up stays taken until the import is over.
        let mut taken: BTreeSet<(usize, String)> =
            table.values().flat_map(|row| UNIQUE.into_iter().filter_map(|n| Some((n, row[n].clone()?)))).collect();
        for ((k, cells), outcome) in self.rows.iter().zip(&mut outcomes) {
            outcome.get_or_insert_with(|| self.write(k.unwrap(), cells, table, &mut taken));
        }
        let names = ["created", "updated", "unchanged", "skipped", "rejected"];
        let count = |n: usize| outcomes.iter().flatten().filter(|outcome| **outcome as usize == n).count();
        let counts: Vec<String> =
            (0..5).filter(|&n| count(n) > 0).map(|n| format!("{} {}", names[n], count(n))).collect();
        let rejected = (2..).zip(&outcomes).filter(|(_, outcome)| **outcome == Some(Outcome::Rejected));
        (counts.join(", "), rejected.map(|(row, _)| row).collect())
    }

    /// The outcomes of all rows but the one that stands for each key.
    fn settle_repeats(&self, table: &Table) -> Vec<Option<Outcome>> {
        let (mut outcomes, mut chosen) = (vec![None; self.rows.len()], BTreeMap::<u32, usize>::new());
        for (n, (k, cells)) in self.rows.iter().enumerate() {
            let Some(k) = k.filter(|k| self.is_sound(cells, table.contains_key(k))) else {
                outcomes[n] = Some(Outcome::Rejected);
                continue;
            };
            match chosen.get(&k).filter(|_| self.mode != "append") {
                Some(&first) if self.is_outdone(n, first, table.get(&k)) => outcomes[n] = Some(Outcome::Rejected),
                Some(&first) if self.is_outdone(first, n, table.get(&k)) => outcomes[first] = Some(Outcome::Rejected),
                Some(&first) if self.last_wins => outcomes[first] = Some(Outcome::Skipped),
                Some(&first) if self.rows[first].1 == *cells => outcomes[n] = Some(Outcome::Skipped),
                Some(_) => outcomes[n] = Some(Outcome::Rejected),
                None => {}
            }
            if outcomes[n].is_none() {
                chosen.insert(k, n);
            }
        }
        outcomes
    }

    /// A row without its name would change a stored row that a complete repeat leaves as it is.
    fn is_outdone(&self, row: usize, rival: usize, stored: Option<&Cells>) -> bool {
        let (row, rival) = (&self.rows[row].1, &self.rows[rival].1);
        let changes = |cells: &Cells| stored.is_none_or(|stored| self.merged(cells, stored, true) != *stored);
        self.mode == "upsert" && row[NAME].is_none() && rival[NAME].is_some() && changes(row) && !changes(rival)
    }

    fn merged(&self, cells: &Cells, before: &Cells, is_stored: bool) -> Cells {
        let keeps = |n: usize| cells[n].is_none() && !(self.clears && is_stored && self.columns.contains(&n));
        std::array::from_fn(|n| if keeps(n) { before } else { cells }[n].clone())
    }

    fn is_sound(&self, cells: &Cells, is_stored: bool) -> bool {
        let is_blank = |n: usize| self.columns.contains(&n) && cells[n].is_none();
        let lacks_required = match self.mode {
            "insert" if is_stored => false,
            "upsert" | "update" if is_stored => self.clears && (is_blank(NAME) || is_blank(QTY)),
            "update" => false,
            _ => is_blank(NAME),
        };
        cells[QTY].as_deref() != Some("lots") && !lacks_required
    }

    fn write(&self, k: u32, cells: &Cells, table: &mut Table, taken: &mut BTreeSet<(usize, String)>) -> Outcome {
        let stored = table.get(&k);
        match (self.mode, stored) {
            ("insert", Some(_)) => return Outcome::Skipped,
            ("append", Some(_)) | ("update", None) => return Outcome::Rejected,
            _ => {}
        }
        let before = stored.cloned().unwrap_or([None, Some("7".into()), None, None]);
        let after = self.merged(cells, &before, stored.is_some());
        let changed = UNIQUE.into_iter().filter(|&n| after[n] != before[n]);
        let wanted: Vec<_> = changed.filter_map(|n| Some((n, after[n].clone()?))).collect();
        if after == before {
            Outcome::Unchanged
        } else if after[QTY].as_deref() == Some("-1") || wanted.iter().any(|value| taken.contains(value)) {
            Outcome::Rejected
        } else {
            taken.extend(wanted);
            table.insert(k, after).map_or(Outcome::Created, |_| Outcome::Updated)
        }
    }
}
