//! Decides what becomes of a unit, given what the table holds under its key. No I/O.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use rowlift_rows::line::{self, NULL};
use rowlift_rows::problem::Problem;
use rowlift_shared::options::Mode;
use rowlift_shared::recipe::{Field, Fill, Part, Recipe};
use smallvec::SmallVec;
use uuid::Uuid;

use super::refusal::about;
use super::same::{plain, same_value};
use crate::stored_row::StoredRow;
use crate::unit::{Place, Stored, UNKNOWN, Unit, VARYING, is_known};

/// A cell for each field of a part.
pub type Cells<'a> = Vec<Cow<'a, str>>;

/// The numbers of some fields, mostly few.
pub type Fields = SmallVec<[usize; 2]>;

pub enum Verdict<'a> {
    Write(Write<'a>),
    Unchanged,
    Skipped { differs: bool },
    Rejected(Vec<Problem>),
}

pub struct Write<'a> {
    pub unit: &'a Unit<'a>,
    /// The stored row; None for a new one.
    pub before: Option<Vec<&'a str>>,
    pub after: Cells<'a>,
    /// The fields that the file changes in a stored row.
    pub edited: Fields,
    /// Those that change with them, such as `updated_at`.
    pub stamped: Fields,
    /// A document's new lines, unless its stored ones stay.
    pub lines: Option<Vec<Cells<'a>>>,
}

impl Write<'_> {
    pub fn changed(&self) -> impl Iterator<Item = usize> {
        self.edited.iter().chain(&self.stamped).copied()
    }

    /// It gives one of these fields a new value.
    pub fn touches(&self, fields: &[usize]) -> bool {
        self.before.is_none() || self.changed().any(|field| fields.contains(&field))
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
    let write = draft(recipe, unit, &mut problems);
    let differs = !write.edited.is_empty() || write.lines.is_some();
    match write.before {
        Some(_) if is_insert && (differs || !problems.is_empty()) && recipe.lines.is_some() => {
            Verdict::Rejected(vec![about_key(recipe, unit, "already there with other contents")])
        }
        Some(_) if is_insert => Verdict::Skipped { differs: differs || !problems.is_empty() },
        _ if !problems.is_empty() => Verdict::Rejected(problems),
        Some(_) if !differs => Verdict::Unchanged,
        Some(_) => Verdict::Write(stamp(&recipe.main, write)),
        None => Verdict::Write(write),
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
            Write { unit, before: None, after, edited: Fields::new(), stamped: Fields::new(), lines: None }
        }
    };
    if let Some(lines) = &recipe.lines {
        let places = unit.lines.split_terminator('\n').zip(unit.places());
        let new: Vec<_> = places.map(|(line, place)| new_row(&lines.part, line, place, true, problems)).collect();
        write.lines =
            Some(new).filter(|new| write.before.is_none() || !same_lines(&lines.part, new, &unit.stored_lines));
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
    let (mut before, mut after) = (Vec::with_capacity(fields.len()), Cells::with_capacity(fields.len()));
    let mut edited = Fields::new();
    for (n, (field, (stored, own))) in fields.iter().zip(stored.beside(&unit.cells)).enumerate() {
        before.push(stored);
        after.push(stored.into());
        let Some(cell) = own else { continue };
        let keeps = cell == NULL && (!recipe.clears_blanks() || field.frozen || field.is_supplied());
        if keeps || field.is_key || field.hash.is_some() || same_value(&field.column, cell, stored) {
            continue;
        }
        if cell == NULL && field.column.not_null && !recipe.main.table.triggers_before_update {
            problems.push(Problem::of_column(&field.name, "required"));
        } else if field.frozen && is_known(cell) {
            let message = "not what the stored row with this key has, and an import does not change it";
            problems.push(about(&recipe.main, &[n], &Vec::from_iter(line::cells(&unit.cells)), message));
        } else {
            after[n] = cell.into();
            edited.push(n);
        }
    }
    Write { unit, before: Some(before), after, edited, stamped: Fields::new(), lines: None }
}

fn stamp<'a>(part: &'a Part, mut write: Write<'a>) -> Write<'a> {
    for (n, field) in part.fields.iter().enumerate().filter(|(_, field)| field.stamps_changes) {
        let is_blank = line::cells(&write.unit.cells).nth(n).is_none_or(|cell| cell == NULL);
        if let Some(cell) = fill(field, write.unit.place).filter(|cell| is_blank && is_known(cell)) {
            write.after[n] = cell;
            write.stamped.push(n);
        }
    }
    write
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
        let is_open =
            |n: usize| line[n] == VARYING || matches!(&part.fields[n].fill, Fill::Supplied(cell) if *cell == line[n]);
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
