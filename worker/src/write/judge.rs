//! Decides what becomes of a unit, given what the table holds under its key. No I/O.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use rowlift_rows::line::{self, NULL};
use rowlift_rows::problem::Problem;
use rowlift_rows::rejects_file;
use rowlift_shared::options::Mode;
use rowlift_shared::recipe::{Field, Fill, Part, Recipe};
use smallvec::SmallVec;
use uuid::Uuid;

use super::refusal::about;
use super::same::{plain, same_value};
use crate::stored_row::StoredRow;
use crate::unit::{MISSING_SECRET, Place, Stored, UNKNOWN, Unit, VARYING, is_known};

/// A cell for each field of a part.
pub type Cells<'a> = Vec<Cow<'a, str>>;

pub enum Verdict<'a> {
    Write(Write<'a>),
    Unchanged,
    Skipped { differs: bool },
    Rejected(Vec<Problem>),
}

pub struct Write<'a> {
    pub unit: &'a Unit<'a>,
    /// It has no stored row.
    pub is_new: bool,
    pub after: Cells<'a>,
    /// Where `after` differs from the stored row: the file's edits, then the stamps.
    pub edits: SmallVec<[Edit<'a>; 2]>,
    /// A document's new lines, unless its stored ones stay.
    pub lines: Option<Vec<Cells<'a>>>,
}

pub struct Edit<'a> {
    pub old: &'a str,
    pub field: u16,
    /// The field changes only because others do, as `updated_at` does.
    pub is_stamp: bool,
}

impl Write<'_> {
    pub fn changed(&self) -> impl Iterator<Item = usize> {
        self.edits.iter().map(|edit| edit.field.into())
    }

    /// The fields that the file itself changes, each with its stored cell.
    pub fn edited(&self) -> impl Iterator<Item = (usize, &str)> {
        self.edits.iter().filter(|edit| !edit.is_stamp).map(|edit| (edit.field.into(), edit.old))
    }

    /// A cell of the stored row, as long as the write has not been stored.
    pub fn before(&self, field: usize) -> &str {
        let edit = self.edits.iter().find(|edit| usize::from(edit.field) == field);
        edit.map_or(if self.is_new { NULL } else { &self.after[field] }, |edit| edit.old)
    }

    /// It gives one of these fields a new value.
    pub fn touches(&self, fields: &[usize]) -> bool {
        self.is_new || self.changed().any(|field| fields.contains(&field))
    }
}

/// A document's stored lines must have been read too.
pub fn judge<'a>(recipe: &'a Recipe, unit: &'a Unit<'a>) -> Verdict<'a> {
    let is_insert = recipe.mode() == Mode::Insert;
    match &unit.stored {
        Stored::Found(stored) if unit.lines.is_empty() && stored.starts_with(&unit.cells) => {
            return if is_insert { Verdict::Skipped { differs: false } } else { Verdict::Unchanged };
        }
        Stored::Absent | Stored::NotProbed if recipe.mode() == Mode::Update => {
            let message = format!("not in {}, and the mode update adds no rows", recipe.main.table.relation.name);
            return Verdict::Rejected(vec![about_key(recipe, unit, &message)]);
        }
        _ => {}
    }
    let mut problems = Vec::new();
    let mut write = draft(recipe, unit, &mut problems);
    let differs = !write.edits.is_empty() || write.lines.is_some();
    match write.is_new {
        false if is_insert && (differs || !problems.is_empty()) && recipe.lines.is_some() => {
            Verdict::Rejected(vec![about_key(recipe, unit, "already there with other contents")])
        }
        false if is_insert => Verdict::Skipped { differs: differs || !problems.is_empty() },
        _ if !problems.is_empty() => Verdict::Rejected(problems),
        false if !differs => Verdict::Unchanged,
        false => {
            stamp(&recipe.main, &mut write);
            Verdict::Write(write)
        }
        true => Verdict::Write(write),
    }
}

/// What a rejected unit would have written, with its flawed cells unknown or as stored, unless it was never to write.
pub fn despite_flaws<'a>(recipe: &'a Recipe, unit: &'a Unit<'a>) -> Option<Write<'a>> {
    let barred = if matches!(unit.stored, Stored::Found(_)) { Mode::Insert } else { Mode::Update };
    (recipe.mode() != barred).then(|| draft(recipe, unit, &mut Vec::new()))
}

#[inline]
fn draft<'a>(recipe: &'a Recipe, unit: &'a Unit<'a>, problems: &mut Vec<Problem>) -> Write<'a> {
    let mut write = match &unit.stored {
        Stored::Found(stored) => merge(recipe, unit, stored, problems),
        _ => {
            let after = new_row(&recipe.main, &unit.cells, unit.place, unit.hashed, problems);
            Write { unit, is_new: true, after, edits: SmallVec::new(), lines: None }
        }
    };
    if let Some(lines) = recipe.lines.as_ref().filter(|_| write.is_new || !unit.lines.is_empty()) {
        // Lines with a NULL for their link would belong to no header.
        let is_unlinkable = |name: &&String| recipe.main.position(name).is_some_and(|n| write.after[n] == NULL);
        let blanks = lines
            .link
            .other_columns
            .iter()
            .filter(is_unlinkable)
            .filter(|_| !unit.lines.is_empty() && !recipe.main.table.has_triggers);
        problems.extend(blanks.map(|name| Problem::of_column(name, "required, as the lines refer to it")));
        let places = unit.lines.split_terminator('\n').zip(unit.places());
        let new: Vec<_> = places.map(|(line, place)| new_row(&lines.part, line, place, true, problems)).collect();
        write.lines = Some(new).filter(|new| write.is_new || !same_lines(&lines.part, new, &unit.stored_lines));
    }
    write
}

pub fn about_key(recipe: &Recipe, unit: &Unit, message: &str) -> Problem {
    let key: Vec<usize> = (0..recipe.main.given).filter(|&n| recipe.main.fields[n].is_key).collect();
    about(&recipe.main, &key, &line::cells(&unit.cells).collect::<Vec<_>>(), message)
}

fn new_row<'a>(part: &'a Part, cells: &'a str, place: Place, hashed: bool, problems: &mut Vec<Problem>) -> Cells<'a> {
    let mut cells = line::cells(cells);
    let cell_of = |field: &'a Field| match cells.next().filter(|cell| *cell != NULL) {
        Some(MISSING_SECRET) if field.hash.is_some() => {
            problems.push(Problem::of_column(&field.name, rejects_file::WITHHELD));
            UNKNOWN.into()
        }
        Some(_) if field.hash.is_some() && !hashed => UNKNOWN.into(),
        Some(cell) => cell.into(),
        None => fill(field, place).unwrap_or_else(|| {
            let problem = Problem::of_column(&field.name, "required");
            if !problems.contains(&problem) {
                problems.push(problem);
            }
            UNKNOWN.into()
        }),
    };
    part.fields.iter().map(cell_of).collect()
}

fn fill(field: &Field, place: Place) -> Option<Cow<'_, str>> {
    Some(match &field.fill {
        Fill::Required => return None,
        Fill::Known(cell) | Fill::Supplied(cell) => cell.into(),
        Fill::Varying => VARYING.into(),
        Fill::NewUuid => Uuid::new_v4().to_string().into(),
        Fill::LineNumber => place.line.to_string().into(),
    })
}

fn merge<'a>(recipe: &Recipe, unit: &'a Unit<'a>, stored: &'a StoredRow, problems: &mut Vec<Problem>) -> Write<'a> {
    let fields = &recipe.main.fields;
    let (mut after, mut edits) = (Cells::with_capacity(fields.len()), SmallVec::new());
    for (n, (field, (stored, own))) in fields.iter().zip(stored.beside(&unit.cells)).enumerate() {
        after.push(stored.into());
        let Some(cell) = own else { continue };
        let is_emptied = cell == NULL && recipe.clears_blanks() && !field.frozen && field.is_empty_when_blank();
        let cell = if is_emptied { "" } else { cell };
        let keeps = cell == NULL && (!recipe.clears_blanks() || field.frozen || field.is_supplied());
        if keeps || field.is_only_key() || field.hash.is_some() || same_value(&field.column, cell, stored) {
            continue;
        }
        if cell == NULL && field.column.not_null && !recipe.main.table.triggers_before_update {
            problems.push(Problem::of_column(&field.name, "required"));
        } else if field.frozen && is_known(cell) {
            let message = "not what the stored row with this key has, and an import does not change it";
            problems.push(about(&recipe.main, &[n], &Vec::from_iter(line::cells(&unit.cells)), message));
        } else {
            after[n] = cell.into();
            edits.push(Edit { old: stored, field: n as u16, is_stamp: false });
        }
    }
    Write { unit, is_new: false, after, edits, lines: None }
}

fn stamp<'a>(part: &'a Part, write: &mut Write<'a>) {
    let Stored::Found(stored) = &write.unit.stored else { return };
    for (n, field) in part.fields.iter().enumerate().filter(|(_, field)| field.stamps_changes) {
        let is_blank = line::nth(&write.unit.cells, n) == NULL;
        if let Some(cell) = fill(field, write.unit.place).filter(|cell| is_blank && is_known(cell))
            && let Some((old, _)) = stored.beside(&write.unit.cells).nth(n)
        {
            write.after[n] = cell;
            write.edits.push(Edit { old, field: n as u16, is_stamp: true });
        }
    }
}

/// The same lines in any order, since a table keeps none.
fn same_lines(part: &Part, new: &[Cells], stored: &[String]) -> bool {
    if new.len() != stored.len() {
        return false;
    }
    // What the database or rowlift fills in differs each time, so lines are matched by their other cells: first
    // those that leave the fewest open.
    let mut by_compared: BTreeMap<(usize, Vec<usize>), Vec<&Cells>> = BTreeMap::new();
    for line in new {
        let is_supplied = |n: usize| matches!(&part.fields[n].fill, Fill::Supplied(cell) if *cell == line[n]);
        let is_open = |n: usize| line[n] == VARYING || is_supplied(n) && !part.fields[n].is_empty_when_blank();
        let compared: Vec<usize> = (0..part.given).filter(|&n| !is_open(n)).collect();
        by_compared.entry((part.given - compared.len(), compared)).or_default().push(line);
    }
    let mut unmatched: Vec<Vec<&str>> = stored.iter().map(|line| line::cells(line).collect()).collect();
    for ((_, compared), lines) in by_compared {
        let mut wanted: HashMap<String, usize> = HashMap::new();
        lines.into_iter().for_each(|line| *wanted.entry(plain_line(part, &compared, line)).or_default() += 1);
        unmatched.retain(|line| {
            let left = wanted.get_mut(&plain_line(part, &compared, line)).filter(|left| **left > 0);
            left.map(|left| *left -= 1).is_none()
        });
    }
    unmatched.is_empty()
}

fn plain_line(part: &Part, fields: &[usize], cells: &[impl AsRef<str>]) -> String {
    line::join(fields.iter().map(|&n| plain(&part.fields[n].column, cells[n].as_ref())))
}
