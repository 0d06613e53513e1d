//! Reads a value by its kind, and keeps the evidence of how its column is written.

use chrono::{Datelike, NaiveDate};
use chrono_tz::Tz;

use super::date::{self, Day};
use super::exact::Exact;
use super::habits::{Hints, YearsFirst, ZeroFractions};
use super::number::{self, Mark};
use super::poll::{Assumption, Doubt, Neighbours, Poll};
use super::{Ambiguity, Choice, Conventions, DateOrder, DecimalMark, Reading, Settled, clock, float, moment, words};
use crate::kind::Kind;
use crate::problem::Flaw;
use crate::source::{Cell, Held};
use crate::wording::counted;

pub const LOST_DIGITS: &str = "a number whose last digits a spreadsheet has dropped";
pub const OTHER_CURRENCY: &str = "in another currency than the column's other amounts";

pub struct Reader {
    pub marks: Poll<DecimalMark>,
    pub orders: Poll<DateOrder>,
    currencies: Poll<&'static str>,
    zero_fractions: ZeroFractions,
    years_first: YearsFirst,
    /// Semicolons are what spreadsheets separate with where the comma is the decimal mark.
    between_semicolons: bool,
    /// See [`super::Column::is_mark_assumed`].
    pub is_mark_assumed: bool,
    /// Whether the file held a fraction as a number. The rejects file has to write it with some mark.
    held_a_fraction: bool,
    timezone: Tz,
    this_year: i32,
    number: Exact,
}

/// The canonical text of a value in a rule, where numbers have a point and dates start with the year.
pub fn read_literal(kind: &Kind, text: &str) -> Result<String, Flaw> {
    let reading = Reading { decimal: Some(DecimalMark::Point), date_order: Some(DateOrder::Ymd) };
    // With no year to place them by, two-digit years are refused.
    let mut reader = Reader::new(reading, &Conventions::on(NaiveDate::MIN), false);
    reader.read(kind, Cell::new(text, Held::Number), &mut String::new()).map(str::to_owned)
}

impl Reader {
    pub fn new(reading: Reading, conventions: &Conventions, between_semicolons: bool) -> Self {
        Self {
            marks: Poll::new(reading.decimal.or(conventions.decimal)),
            orders: Poll::new(reading.date_order.or(conventions.date_order)),
            currencies: Poll::new(None),
            zero_fractions: ZeroFractions::default(),
            years_first: YearsFirst::default(),
            between_semicolons,
            is_mark_assumed: false,
            held_a_fraction: false,
            timezone: conventions.timezone,
            this_year: conventions.today.year(),
            number: Exact::default(),
        }
    }

    /// The canonical text: the cell's own where that is canonical already, or else written to `out`.
    #[inline]
    pub fn read<'a>(&mut self, kind: &'a Kind, cell: Cell<'a>, out: &'a mut String) -> Result<&'a str, Flaw> {
        let text = cell.text;
        match kind {
            // Two codes could become one. Only a float is meant to be near enough.
            _ if cell.held == Held::CutNumber && !matches!(kind, Kind::Float { .. }) => Err(lost_digits()),
            Kind::Text { max_chars: Some(most), .. } if text.len() > *most as usize => fitting(text, *most),
            Kind::Text { .. } | Kind::Other | Kind::Array(_) => Ok(text),
            Kind::Integer { min, max } if number::plain_integer(text).is_some_and(|n| (*min..=*max).contains(&n)) => {
                self.zero_fractions.see(text, false);
                Ok(text)
            }
            Kind::Decimal { precision: Some(precision), scale: Some(scale) }
                if number::is_plain_decimal(text, *precision, *scale) =>
            {
                self.vote_for(DecimalMark::Point, cell).map(|()| text)
            }
            Kind::Date if date::is_canonical(text) => Ok(text),
            Kind::Boolean => words::boolean(text),
            Kind::Enum { labels } => words::label(text, labels),
            _ => {
                out.clear();
                self.rewrite(kind, cell, out)?;
                Ok(out)
            }
        }
    }

    fn rewrite(&mut self, kind: &Kind, cell: Cell<'_>, out: &mut String) -> Result<(), Flaw> {
        match *kind {
            Kind::Integer { min, max } => self.number(cell, true)?.write_integer(min, max, out),
            Kind::Decimal { precision, scale } => {
                let scale = scale.or(precision.map(|_| 0));
                self.number(cell, scale.is_some_and(|scale| scale <= 0))?.write_decimal(precision, scale, out)
            }
            Kind::Float { single } => float::write(self.number(cell, false)?, single, out),
            Kind::Time { precision } => clock::write_time(cell.text, precision, out),
            Kind::Date | Kind::Timestamp { .. } if matches!(cell.text, "infinity" | "-infinity") => {
                out.push_str(cell.text);
                Ok(())
            }
            Kind::Date => {
                let written = date::parse(cell.text, self.this_year, self.orders.given())?;
                moment::write_date(self.day(written.day, cell)?, written.clock, out)
            }
            Kind::Timestamp { precision, zoned } => {
                let written = date::parse(cell.text, self.this_year, self.orders.given())?;
                let day = self.day(written.day, cell)?;
                moment::write_timestamp(day, written.clock.unwrap_or_default(), self.timezone, precision, zoned, out)
            }
            Kind::Uuid => words::write_uuid(cell.text, out),
            _ => words::write_json(cell, out),
        }
    }

    fn number(&mut self, cell: Cell<'_>, whole: bool) -> Result<&Exact, Flaw> {
        let written = number::parse(cell.text).ok_or_else(|| number::refusal(cell.text))?;
        let currency = written.currency.map_or(Ok(()), |currency| self.currencies.vote(currency));
        let is_in_doubt = whole && written.mark == Mark::Either(self.usual_mark()) && written.currency.is_none();
        self.zero_fractions.see(cell.text, is_in_doubt && !written.has_fraction());
        let mut grouped = false;
        match written.mark {
            Mark::None => {}
            Mark::Decimal(mark @ DecimalMark::Point) | Mark::Either(mark @ DecimalMark::Point)
                if cell.held.is_number() =>
            {
                self.vote_for(mark, cell)?;
            }
            // It is about to be rejected, and a slip must not turn its neighbours' thousands into fractions.
            Mark::Decimal(_) if whole && written.has_fraction() => {}
            Mark::Decimal(mark) => self.vote_for(mark, cell)?,
            Mark::Either(mark @ DecimalMark::Comma) if self.is_mark_assumed && self.between_semicolons && !whole => {
                self.vote_for(mark, cell)?;
            }
            Mark::Either(mark) => {
                let assumption = if whole {
                    Assumption { answer: mark.other(), safe: true }
                } else {
                    let safe = mark == DecimalMark::Point && !self.between_semicolons;
                    Assumption { answer: DecimalMark::Point, safe }
                };
                grouped = self.marks.doubt(assumption, cell.text, cell.line) != mark;
            }
        }
        currency.map_err(|usual| Flaw::new(format!("{OTHER_CURRENCY} ({usual})")))?;
        self.number.set(&written, grouped);
        if whole && written.lost_digits(cell.held, &self.number) {
            return Err(lost_digits());
        }
        Ok(&self.number)
    }

    fn usual_mark(&self) -> DecimalMark {
        if self.between_semicolons { DecimalMark::Comma } else { DecimalMark::Point }
    }

    /// A point in what the file holds as a number says nothing of how its text is written.
    #[inline]
    fn vote_for(&mut self, mark: DecimalMark, cell: Cell<'_>) -> Result<(), Flaw> {
        if mark == DecimalMark::Point && cell.held.is_number() {
            self.held_a_fraction = true;
            return Ok(());
        } else if cell.held == Held::Replacement {
            return Ok(());
        }
        let vote = self.marks.vote(mark);
        vote.map_err(|usual| Flaw::new(format!("not a number with a decimal {usual}, as this column has them")))
    }

    fn day(&mut self, day: Day, cell: Cell<'_>) -> Result<NaiveDate, Flaw> {
        self.years_first.see(cell.text, cell.line, self.this_year);
        match day {
            Day::Plain(date) => Ok(date),
            Day::Only(_, date) if cell.held == Held::Replacement => Ok(date),
            Day::Only(order, date) => self.orders.vote(order).map(|()| date).map_err(|usual| {
                Flaw::new(format!("not a date with the {}, as this column has them", usual.describe()))
            }),
            Day::Either { dmy, mdy } => {
                let assumption = Assumption { answer: DateOrder::Dmy, safe: false };
                Ok(if self.orders.doubt(assumption, cell.text, cell.line) == DateOrder::Mdy { mdy } else { dmy })
            }
        }
    }

    pub fn guess(&mut self, marks: Neighbours<DecimalMark>, orders: Neighbours<DateOrder>) {
        self.marks.guess(marks);
        self.orders.guess(orders);
        self.currencies.guess(Neighbours::Silent);
        (self.zero_fractions, self.years_first) = Default::default();
    }

    /// Adds what this column says to `hints`.
    pub fn hint(&self, hints: &mut Hints) {
        hints.has_zero_fractions |= self.zero_fractions.are_there() && self.marks.given() == Some(self.usual_mark());
        hints.has_years_first |= self.orders.given() == Some(DateOrder::Ymd);
        hints.has_years_last |= self.years_first.has_others && self.orders.leader().is_some();
    }

    pub fn settle(
        &mut self,
        column: &str,
        hints: Hints,
        marks: Neighbours<DecimalMark>,
        orders: Neighbours<DateOrder>,
    ) -> Result<Settled, Ambiguity> {
        let ask = |value: &str, line, choices| Ambiguity { column: column.into(), value: value.into(), line, choices };
        let ask_mark = |doubt: &Doubt<_>| ask(&doubt.value, doubt.line, number_choices(&doubt.value));
        let mark = self.marks.verdict(marks).map_err(ask_mark)?;
        if let Some(doubt) =
            self.marks.first_doubt().filter(|_| mark.is_none() && self.zero_fractions.are_the_rule(hints))
        {
            return Err(ask_mark(doubt));
        }
        let ask_order = |value: &str, line, orders| ask(value, line, date_choices(value, self.this_year, orders));
        if let Some((value, line)) = self.years_first.suspect(hints).filter(|_| self.orders.given().is_none()) {
            return Err(ask_order(value, *line, [DateOrder::Ymd, DateOrder::Dmy]));
        }
        let order = self.orders.verdict(orders);
        let order = order.map_err(|doubt| ask_order(&doubt.value, doubt.line, [DateOrder::Dmy, DateOrder::Mdy]))?;
        let currency = self.currencies.verdict(Neighbours::Silent).ok().flatten();
        let all = [self.marks.adopt(mark), self.orders.adopt(order), self.currencies.adopt(currency)];
        Ok(if all.contains(&Settled::ReadAgain) { Settled::ReadAgain } else { Settled::Stands })
    }

    pub fn reading(&self) -> Reading {
        let for_held_numbers = self.held_a_fraction.then(|| self.marks.given().unwrap_or(DecimalMark::Point));
        Reading { decimal: self.marks.outcome().or(for_held_numbers), date_order: self.orders.outcome() }
    }
}

#[cold]
fn lost_digits() -> Flaw {
    Flaw::new(format!("{LOST_DIGITS}; export it again with the column as text"))
}

fn fitting(text: &str, most: u32) -> Result<&str, Flaw> {
    let chars = text.chars().count();
    if chars <= most as usize {
        return Ok(text);
    }
    Err(Flaw::new(format!("longer than {}", counted(most, "character"))).with_detail(format!("it has {chars}")))
}

fn number_choices(text: &str) -> Vec<Choice> {
    let Some(written) = number::parse(text) else { return Vec::new() };
    let choice = |mark| {
        let (mut number, mut meaning) = (Exact::default(), String::new());
        number.set(&written, written.mark != Mark::Either(mark));
        // Three decimals would look like the question again.
        number.write(if number.decimals() == 3 { 4 } else { number.decimals().max(0) }, &mut meaning);
        Choice { meaning, reading: Reading { decimal: Some(mark), date_order: None } }
    };
    [DecimalMark::Point, DecimalMark::Comma].map(choice).into()
}

fn date_choices(text: &str, this_year: i32, orders: [DateOrder; 2]) -> Vec<Choice> {
    let choice = |order| {
        let meaning = match date::parse(text, this_year, Some(order)).ok()?.day {
            Day::Either { mdy, .. } if order == DateOrder::Mdy => mdy.format("%B %-d, %Y"),
            Day::Plain(date) | Day::Only(_, date) | Day::Either { dmy: date, .. } => date.format("%-d %B %Y"),
        };
        Some(Choice { meaning: meaning.to_string(), reading: Reading { decimal: None, date_order: Some(order) } })
    };
    orders.into_iter().filter_map(choice).collect()
}
