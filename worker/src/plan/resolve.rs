//! Asks PostgreSQL, a batch at a time, what only it knows of the file's cells: lookups, types that `rows` does not
//! print, and keys. Then sorts the rows by key.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::mpsc::Receiver;

use anyhow::Result;
use chrono_tz::Tz;
use rowlift_rows::problem::Problem;
use rowlift_rows::sort::{Sorted, Sorter};
use rowlift_rows::{jsonb, line};
use rowlift_shared::db::Tx;
use rowlift_shared::lookup::Found;
use rowlift_shared::recipe::{Field, Source};

use super::findings::Findings;
use super::key::Keys;
use super::merge::FileRow;
use super::read::{Batch, Role};
use super::{Planner, SORT_BYTES, kin};
use crate::unit::{PENDING, UNKNOWN, Unit};
use crate::write::judge::about_key;
use crate::write::ledger::Ledger;

/// For all fields together.
const MEMORY_BYTES: usize = 8 << 20;

pub struct Resolver<'a> {
    planner: &'a Planner,
    keys: Option<Keys>,
    questions: Vec<Question<'a>>,
    sorter: Sorter,
    findings: Findings,
}

/// A field whose cells PostgreSQL resolves.
struct Question<'a> {
    at: usize,
    field: &'a Field,
    /// A name that the table lacks may be that of another row of the file.
    may_be_in_file: bool,
    /// From a cell to its resolved cell or its complaint.
    answers: HashMap<String, Result<String, String>>,
    answer_bytes: usize,
}

impl<'a> Resolver<'a> {
    pub fn new(planner: &'a Planner) -> Self {
        let recipe = &*planner.recipe;
        let is_asked = |field: &Field| {
            matches!(field.source, Source::File(_))
                && field.hash.is_none()
                && (field.lookup.is_some() || field.column.needs_postgres())
        };
        let question = |(at, field)| Question {
            at,
            field,
            may_be_in_file: at < recipe.main.given && kin::looked_up_field(recipe, field).is_some(),
            answers: HashMap::new(),
            answer_bytes: 0,
        };
        Resolver {
            planner,
            keys: recipe.key.as_ref().map(|key| Keys::new(&recipe.main, key)),
            questions: recipe.given().enumerate().filter(|(_, field)| is_asked(field)).map(question).collect(),
            sorter: Sorter::new(SORT_BYTES),
            findings: Findings::new(),
        }
    }

    pub fn run(mut self, batches: Receiver<Batch>) -> Result<(Sorted, Findings)> {
        for mut batch in batches {
            if !self.questions.is_empty() && !batch.rows.is_empty() {
                self.resolve(&mut batch)?;
            }
            self.sort(batch)?;
        }
        Ok((self.sorter.finish()?, self.findings))
    }

    fn resolve(&mut self, batch: &mut Batch) -> Result<()> {
        let (width, header) = (self.planner.recipe.given().count(), self.planner.recipe.main.given);
        let mut cells = Vec::with_capacity(batch.rows.len() * width);
        cells.extend(line::cells(&batch.text).map(Cow::from));
        let zone = self.planner.recipe.options.timezone.unwrap_or(Tz::UTC);
        let memory = MEMORY_BYTES / self.questions.len();
        for question in &mut self.questions {
            let is_wanted = |role| role == Role::Row || role == Role::ZeroLine && question.at < header;
            let mut open = Vec::new();
            for (cell, row) in cells.iter_mut().skip(question.at).step_by(width).zip(&mut batch.rows) {
                if is_wanted(row.role) && ![line::NULL, UNKNOWN].contains(&&**cell) {
                    match question.printed_here(cell) {
                        Some(printed) => *cell = printed.into(),
                        None => open.push((cell, row)),
                    }
                }
            }
            if question.answer_bytes > memory {
                (question.answers, question.answer_bytes) = (HashMap::new(), 0);
            }
            let unanswered = open.iter().map(|(cell, _)| &***cell).filter(|cell| !question.answers.contains_key(*cell));
            let new = Vec::from_iter(unanswered.collect::<HashSet<_>>());
            if !new.is_empty() {
                let answers = self.planner.ask(async |tx| question.ask(tx, &new, zone).await)?;
                question.answer_bytes += new.iter().map(|cell| 2 * cell.len() + 100).sum::<usize>();
                question.answers.extend(new.into_iter().map(str::to_owned).zip(answers));
            }
            for (cell, row) in open {
                let answer = question.answers[&**cell].as_deref().unwrap_or_else(|message| {
                    let value = line::value(cell).unwrap_or_default();
                    row.problems.push(Problem::of_cell(&question.field.name, &value, message));
                    UNKNOWN
                });
                *cell = answer.into();
            }
        }
        let mut text = String::with_capacity(batch.text.len() + batch.text.len() / 4);
        for (row, cells) in batch.rows.iter_mut().zip(cells.chunks(width)) {
            let start = text.len();
            cells.iter().for_each(|cell| line::push(&mut text, cell));
            row.cells = start..text.len();
        }
        batch.text = text;
        Ok(())
    }

    fn sort(&mut self, batch: Batch) -> Result<()> {
        let main = &self.planner.recipe.main;
        let mut asked = Vec::new();
        if let Some(keys) = self.keys.as_ref().filter(|keys| !keys.asked.is_empty() && !batch.rows.is_empty()) {
            let rows: Vec<&str> = batch.rows.iter().map(|row| &batch.text[row.cells.clone()]).collect();
            asked = self.planner.ask(async |tx| keys.ask(tx, main, &rows).await)?;
        }
        let (mut ledger, mut key, mut head) = (Ledger::default(), Vec::new(), Vec::new());
        for (n, row) in batch.rows.into_iter().enumerate() {
            let cells = &batch.text[row.cells];
            let lacks_key =
                || main.given().iter().zip(line::cells(cells)).any(|(field, cell)| field.is_key && cell == UNKNOWN);
            if row.role == Role::Skipped {
                ledger.figures.rows.skipped += 1;
            } else if !row.problems.is_empty() && lacks_key() {
                ledger.reject_row(row.place, row.problems);
            } else if asked
                .get(n)
                .is_some_and(|asked| asked == UNKNOWN || line::cells(asked).any(|cell| cell == line::NULL))
            {
                let unit = Unit { cells: cells.into(), ..Unit::default() };
                let problem = about_key(&self.planner.recipe, &unit, "not a value that the table's key can hold");
                ledger.reject_row(row.place, [vec![problem], row.problems].concat());
            } else {
                if let Some(keys) = &self.keys {
                    keys.write(cells, asked.get(n).map_or("", String::as_str), &mut key);
                }
                head.clear();
                let file_row =
                    FileRow { place: row.place, is_zero: row.role == Role::ZeroLine, problems: row.problems };
                head = postcard::to_extend(&file_row, head)?;
                self.sorter.push(&key, &[&head, cells.as_bytes()])?;
            }
        }
        self.findings.absorb(&mut ledger)
    }
}

impl Question<'_> {
    /// The resolved cell, where PostgreSQL need not be asked.
    fn printed_here(&self, cell: &str) -> Option<String> {
        let Field { column, lookup, .. } = self.field;
        (column.domain.is_none() && lookup.is_none()).then_some(())?;
        if column.counts_bytes && column.is_native() {
            return cell.is_ascii().then(|| cell.into());
        }
        (column.bare_type == "jsonb").then_some(())?;
        let printed = jsonb::printed(&line::value(cell)?)?;
        Some(if let Cow::Owned(escaped) = line::cell(Some(&printed)) { escaped } else { printed })
    }

    async fn ask(&self, tx: &mut Tx, cells: &[&str], zone: Tz) -> Result<Vec<Result<String, String>>> {
        let values: Vec<Cow<str>> = cells.iter().map(|cell| line::value(cell).unwrap_or_default()).collect();
        let values: Vec<&str> = values.iter().map(|value| &**value).collect();
        let as_cell = |value: String| line::cell(Some(&value)).into_owned();
        let Some(lookup) = &self.field.lookup else {
            return Ok(self
                .field
                .column
                .read_cells(tx, &values, zone)
                .await?
                .into_iter()
                .map(|read| read.map(as_cell))
                .collect());
        };
        let found = if self.may_be_in_file {
            lookup.find_exactly(tx, &values).await?
        } else {
            lookup.find(tx, &values).await?
        };
        let answer = |(found, cell): (Found, &&str)| match found {
            Found::One(key) => Ok(as_cell(key)),
            Found::None if self.may_be_in_file => Ok(format!("{PENDING}{cell}")),
            other => Err(lookup.complaint(&other)),
        };
        Ok(found.into_iter().zip(cells).map(answer).collect())
    }
}
