//! A workbook's cell as the text that means what the spreadsheet shows.

use std::fmt;

use calamine::{CellErrorType, DataRef, ExcelDateTime};

use super::broken;
use crate::source::{Held, MAX_ROW_BYTES, MAX_WIDTH, ReadError, Record, trim};

/// Stands for a formula that has no saved result.
pub const NOT_CALCULATED: &str = "#FORMULA";
/// What a spreadsheet shows for a date before its first or after its last.
const NO_SUCH_DATE: &str = "########";
const DAYS_TO_YEAR_10000: f64 = 2_958_466.0;
const MILLIS_A_DAY: f64 = 86_400_000.0;

/// `padding` is how many digits a whole number is shown with.
pub fn put(record: &mut Record, column: usize, value: &DataRef<'_>, padding: usize) -> Result<(), ReadError> {
    if column >= MAX_WIDTH && *value != DataRef::Empty {
        return Err(broken("a cell lies beyond the last column of a sheet"));
    }
    match value {
        DataRef::Empty => {}
        DataRef::SharedString(text) => put_text(record, column, text)?,
        DataRef::String(text) => put_text(record, column, text)?,
        DataRef::Int(number) => put_number(record, column, *number as f64, padding),
        DataRef::Float(number) => put_number(record, column, *number, padding),
        DataRef::Bool(value) => record.set(column, if *value { "TRUE" } else { "FALSE" }, Held::Text),
        DataRef::DateTime(serial) => put_serial(record, column, serial),
        DataRef::DateTimeIso(text) => put_text(record, column, &from_iso(text))?,
        DataRef::DurationIso(text) => match iso_duration(text) {
            Some(millis) => record.set_shown(column, Time(millis), Held::Text),
            None => put_text(record, column, text)?,
        },
        DataRef::Error(error) => record.set_shown(column, error, Held::Error),
    }
    if record.bytes() > MAX_ROW_BYTES { Err(ReadError::RowTooLarge { line: record.row }) } else { Ok(()) }
}

pub fn put_error(record: &mut Record, column: usize, shown: &str) -> Result<(), ReadError> {
    put(record, column, &DataRef::Error(CellErrorType::Other(shown.to_owned())), 0)
}

fn put_text(record: &mut Record, column: usize, text: &str) -> Result<(), ReadError> {
    if text.len() > MAX_ROW_BYTES {
        return Err(ReadError::RowTooLarge { line: record.row });
    }
    record.set(column, text, Held::Text);
    Ok(())
}

/// With 15 digits: the sum of 0.1 and 0.2 is saved as 0.30000000000000004, and shown as 0.3.
fn put_number(record: &mut Record, column: usize, number: f64, padding: usize) {
    if !number.is_finite() {
        return record.set(column, "#NUM!", Held::Error);
    }
    if number.fract() == 0.0 && number.abs() < 1e15 {
        let width = padding + usize::from(number < 0.0);
        return record.set_shown(column, format_args!("{:0width$}", number as i64), Held::SheetNumber);
    }
    record.set_shown(column, number, Held::SheetNumber);
    if record.text(column).len() > 15 {
        let rounded = format!("{number:.14e}").parse().ok().filter(|rounded: &f64| rounded.is_finite());
        let rounded = rounded.unwrap_or(number);
        let is_cut = number.fract() == 0.0 && rounded != number;
        record.set_shown(column, rounded, if is_cut { Held::CutNumber } else { Held::SheetNumber });
    }
}

fn put_serial(record: &mut Record, column: usize, serial: &ExcelDateTime) {
    let days = serial.as_f64();
    if serial.is_duration() || (0.0..1.0).contains(&days) {
        return record.set_shown(column, Time((days * MILLIS_A_DAY).round() as i64), Held::Text);
    }
    if !(0.0..DAYS_TO_YEAR_10000).contains(&days) {
        return record.set(column, NO_SUCH_DATE, Held::Error);
    }
    let (year, month, day, hour, minute, second, milli) = serial.to_ymd_hms_milli();
    let date = format_args!("{year:04}-{month:02}-{day:02}");
    match (i64::from(hour) * 3600 + i64::from(minute) * 60 + i64::from(second)) * 1000 + i64::from(milli) {
        0 => record.set_shown(column, date, Held::Text),
        millis => record.set_shown(column, format_args!("{date} {}", Time(millis)), Held::Text),
    }
}

/// `2024-02-03T10:00:00.12345` as a serial date would be shown.
fn from_iso(iso: &str) -> String {
    let Ok(moment) = trim(iso).parse::<chrono::NaiveDateTime>() else { return iso.to_owned() };
    let moment = chrono::SubsecRound::round_subsecs(moment.min(LAST_MOMENT), 3);
    match (moment.time() - chrono::NaiveTime::MIN).num_milliseconds() {
        0 => moment.date().to_string(),
        millis => format!("{} {}", moment.date(), Time(millis)),
    }
}

/// Rounding the very last moment up would overflow.
const LAST_MOMENT: chrono::NaiveDateTime = chrono::NaiveDate::MAX.and_time(chrono::NaiveTime::MIN);

/// `PT09H30M00S` in milliseconds.
fn iso_duration(text: &str) -> Option<i64> {
    let (sign, text) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
    let (days, mut rest) = text.strip_prefix('P')?.split_once('T')?;
    let mut seconds = if days.is_empty() { 0.0 } else { days.strip_suffix('D')?.parse::<f64>().ok()? * 86_400.0 };
    for (unit, size) in [('H', 3600.0), ('M', 60.0), ('S', 1.0)] {
        if let Some((count, after)) = rest.split_once(unit) {
            seconds += count.parse::<f64>().ok()? * size;
            rest = after;
        }
    }
    rest.is_empty().then(|| (sign * seconds * 1000.0).round() as i64)
}

/// A time of day or a duration, in milliseconds.
struct Time(i64);

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, seconds, millis) =
            (if self.0 < 0 { "-" } else { "" }, self.0.unsigned_abs() / 1000, self.0.unsigned_abs() % 1000);
        write!(f, "{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
        if millis > 0 { write!(f, ".{millis:03}") } else { Ok(()) }
    }
}
