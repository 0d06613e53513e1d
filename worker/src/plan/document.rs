//! Puts the rows that share a key together as one header and its lines.

use bigdecimal::BigDecimal;
use rowlift_rows::line::{self, NULL};
use rowlift_rows::problem::Problem;
use rowlift_shared::catalog::Column;
use rowlift_shared::recipe::{Fill, Part, Recipe, Source};

use super::merge::FileRow;
use crate::unit::{Place, UNKNOWN, Unit};
use crate::write::judge::about_key;
use crate::write::ledger::Ledger;
use crate::write::same::same_value;

/// A document is written in one statement, so it must fit in memory.
const MOST_BYTES: usize = 16 << 20;

pub struct Document<'a> {
    recipe: &'a Recipe,
    lines_part: &'a Part,
    balance: Option<[(&'a str, Option<usize>); 2]>,
    header: Vec<HeaderCell>,
    places: Vec<Place>,
    lines: String,
    /// Its first row that has header cells alone.
    bare: Option<Place>,
    /// How many of its sound rows are no line.
    lineless: u64,
    /// Once it is rejected: what its sound rows are told.
    fault: Option<Problem>,
}

struct HeaderCell {
    cell: String,
    /// The first row that has it.
    from: Place,
    /// Some row has it that would be in the rejects file in any case.
    is_on_a_line: bool,
}

impl<'a> Document<'a> {
    pub fn new(recipe: &'a Recipe) -> Option<Self> {
        let lines_part = &recipe.lines.as_ref()?.part;
        let side = |name: &'a String| (name.as_str(), lines_part.position(name).filter(|&n| n < lines_part.given));
        let balance = recipe.target.lines.as_ref()?.balance.as_ref().map(|sides| sides.each_ref().map(side));
        Some(Document {
            recipe,
            lines_part,
            balance,
            header: Vec::new(),
            places: Vec::new(),
            lines: String::new(),
            bare: None,
            lineless: 0,
            fault: None,
        })
    }

    pub fn add(&mut self, row: FileRow, cells: &str, ledger: &mut Ledger) {
        let (header, line) = line::split_at(cells, self.recipe.main.given);
        let FileRow { place, is_zero, mut problems } = row;
        let blank = || HeaderCell { cell: NULL.into(), from: place, is_on_a_line: false };
        self.header.resize_with(self.recipe.main.given, blank);
        if problems.is_empty() {
            problems = self.add_header(header, place);
        }
        let is_lineless = problems.is_empty() && (is_zero || self.is_blank(line));
        for (known, cell) in self.header.iter_mut().zip(line::cells(header)).filter(|_| !is_lineless) {
            known.is_on_a_line |= cell != NULL && cell != UNKNOWN;
        }
        if !problems.is_empty() {
            let cause = format!("line {}: {}", place.line, problems[0]);
            let sibling = Some(Problem::of_row("another row of its document is rejected").with_detail(cause));
            ledger.reject_row(place, problems);
            self.fail(sibling, ledger);
        } else if is_lineless {
            self.lineless += 1;
            self.bare = self.bare.or((!is_zero).then_some(place));
        } else {
            self.places.push(place);
            self.lines.extend([line, "\n"]);
            let is_too_large = self.lines.len() + size_of_val(self.places.as_slice()) > MOST_BYTES;
            self.fail(is_too_large.then(|| Problem::of_row("its document is larger than the limit of 16 MiB")), ledger);
        }
    }

    fn is_blank(&self, line: &str) -> bool {
        let mut cells = self.lines_part.given().iter().zip(line::cells(line));
        cells.all(|(field, cell)| cell == NULL || !matches!(field.source, Source::File(_)))
    }

    fn add_header(&mut self, cells: &str, place: Place) -> Vec<Problem> {
        let mut problems = Vec::new();
        for ((field, cell), HeaderCell { cell: known, from, .. }) in
            self.recipe.main.given().iter().zip(line::cells(cells)).zip(&mut self.header)
        {
            if known == NULL {
                (*known, *from) = (cell.into(), place);
            } else if cell != NULL && !field.is_only_key() && !same_value(&field.column, cell, known) {
                let message = "not the same as on another row of its document";
                let problem = match line::value(cell).filter(|_| field.hash.is_none()) {
                    Some(value) => Problem::of_cell(&field.name, &value, message),
                    None => Problem::of_column(&field.name, message),
                };
                problems.push(problem.with_detail(format!("line {}", from.line)));
            }
        }
        problems
    }

    /// Rejects the rows so far if the document has a fault, or gets this one.
    fn fail(&mut self, fault: Option<Problem>, ledger: &mut Ledger) {
        if self.fault.is_none() && fault.is_some() {
            self.fault = fault;
            ledger.figures.documents.rejected += 1;
        }
        if let Some(fault) = &self.fault {
            self.places.drain(..).for_each(|place| ledger.reject_row(place, vec![fault.clone()]));
            self.lines.clear();
        }
    }

    /// The document of the rows added since the last call, unless it is rejected or all of its lines are zero.
    /// One whose rows have no line cells at all is a header alone, and leaves its stored lines as they are.
    pub fn finish(&mut self, ledger: &mut Ledger) -> Option<Unit<'static>> {
        let (mut places, lines) = (std::mem::take(&mut self.places), std::mem::take(&mut self.lines));
        let (fault, has_lines) = (self.fault.take(), !places.is_empty());
        let bare = self.bare.take().filter(|_| fault.is_some() || !has_lines);
        let mut lineless = Vec::from_iter(bare);
        for known in self.header.iter().filter(|_| has_lines || fault.is_some() || bare.is_some()) {
            if known.cell != NULL && !known.is_on_a_line && lineless.iter().all(|place| place.row != known.from.row) {
                lineless.push(known.from);
            }
        }
        ledger.figures.rows.skipped += std::mem::take(&mut self.lineless) - lineless.len() as u64;
        let cells = line::join(self.header.drain(..).map(|known| known.cell));
        match fault {
            Some(fault) => lineless.into_iter().for_each(|place| ledger.reject_row(place, vec![fault.clone()])),
            None => places.append(&mut lineless),
        }
        let place = (!places.is_empty()).then(|| places.remove(0))?;
        let unit = Unit { place, more_places: places, cells: cells.into(), lines: lines.into(), ..Unit::default() };
        let header = self.recipe.main.given().iter().zip(line::cells(&unit.cells));
        let missing = header.filter(|(field, cell)| field.always_required && *cell == NULL);
        let problems: Vec<_> = missing
            .map(|(field, _)| Problem::of_column(&field.name, "required"))
            .chain(self.imbalance(&unit))
            .collect();
        if problems.is_empty() {
            return Some(unit);
        }
        ledger.reject(&unit, problems);
        None
    }

    fn imbalance(&self, unit: &Unit) -> Option<Problem> {
        let sum = |at: Option<usize>| -> BigDecimal {
            let amount = |line| {
                let (at, cell) = (at?, line::cells(line).nth(at?)?);
                let field = &self.lines_part.fields[at];
                match &field.fill {
                    Fill::Known(default) if cell == NULL => amount_in(&field.column, default),
                    _ => amount_in(&field.column, cell),
                }
            };
            unit.lines.split_terminator('\n').filter_map(amount).sum()
        };
        let [(left, left_sum), (right, right_sum)] = self.balance?.map(|(name, at)| (name, sum(at)));
        (left_sum != right_sum).then(|| {
            let sums =
                format!("{left} adds up to {}, {right} to {}", left_sum.to_plain_string(), right_sum.to_plain_string());
            about_key(self.recipe, unit, "out of balance").with_detail(sums)
        })
    }
}

fn amount_in(column: &Column, cell: &str) -> Option<BigDecimal> {
    if column.type_name() != "money" {
        return cell.parse().ok();
    }
    // PostgreSQL prints money as its locale does: `-$1,250.00`, `(1.250,00 €)`.
    let cents = cell.replace(|character: char| !character.is_ascii_digit(), "").parse().ok()?;
    Some(if cell.contains(['-', '(']) { -BigDecimal::new(cents, 2) } else { BigDecimal::new(cents, 2) })
}
