//! Takes a date apart as people write it: `31.12.2024`, `12/31/24`, `3 Feb 2024`, `20240131`, with or without a time.

use chrono::NaiveDate;

use super::DateOrder;
use super::clock::{self, Clock};
use crate::problem::Flaw;

/// In English, German, French, Spanish, Italian, Portuguese and Dutch. The first three letters or more will do.
const MONTHS: [&str; 12] = [
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février fevrier febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro",
];
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
const FILLERS: [&str; 11] = ["st", "nd", "rd", "th", "er", "of", "de", "at", "年", "月", "日"];

pub struct Written {
    pub day: Day,
    pub clock: Option<Clock>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Day {
    /// The same in any column.
    Plain(NaiveDate),
    /// A date only in this order.
    Only(DateOrder, NaiveDate),
    Either {
        dmy: NaiveDate,
        mdy: NaiveDate,
    },
}

/// The outer numbers of a date such as `24/01/15`, which is one with its year first too.
#[derive(Clone, Copy)]
pub struct Pairs {
    pub first: u32,
    pub last: u32,
}

impl Pairs {
    pub fn of(text: &str) -> Option<Pairs> {
        let (day, rest) = text.as_bytes().split_at_checked(8)?;
        let pair = |at: usize| text.get(at..at + 2).filter(|pair| !pair.starts_with('+'))?.parse().ok();
        let is_shaped = day[2] == day[5] && b"/-".contains(&day[2]) && !rest.first().is_some_and(u8::is_ascii_digit);
        let (first, month, last) = is_shaped.then(|| Some((pair(0)?, pair(3)?, pair(6)?)))??;
        date(2000 + first as i32, month, last).map(|_| Pairs { first, last })
    }
}

#[derive(Clone, Copy)]
enum Part {
    Number { value: u32, digits: usize },
    Month(u32),
}

#[inline]
pub(super) fn is_canonical(text: &str) -> bool {
    let [y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2] = *text.as_bytes() else { return false };
    let value = |digits: &[u8]| digits.iter().fold(0, |n, digit| n * 10 + u32::from(digit - b'0'));
    [y1, y2, y3, y4, m1, m2, d1, d2].iter().all(u8::is_ascii_digit)
        && date(value(&[y1, y2, y3, y4]) as i32, value(&[m1, m2]), value(&[d1, d2])).is_some()
}

fn date(year: i32, month: u32, day: u32) -> Option<NaiveDate> {
    NaiveDate::from_ymd_opt(year, month, day).filter(|_| year >= 1)
}

/// The order that the user gave matters here only if it is `ymd`, which nothing in `24/01/31` could show.
pub(crate) fn parse(text: &str, this_year: i32, given: Option<DateOrder>) -> Result<Written, Flaw> {
    let (day, time) = split_off_time(text);
    let day = parse_day(day, this_year, given == Some(DateOrder::Ymd))?;
    let clock = time.map(|time| clock::parse(time).ok_or_else(|| clock::refusal(time))).transpose()?;
    Ok(Written { day, clock })
}

fn split_off_time(text: &str) -> (&str, Option<&str>) {
    let bytes = text.as_bytes();
    if bytes.len() > 9 && bytes[8] == b'T' && bytes[..8].iter().all(u8::is_ascii_digit) {
        return (&text[..8], Some(&text[9..]));
    }
    let Some(colon) = bytes.iter().position(|byte| *byte == b':') else { return (text, None) };
    let day = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
    let is_joint = |rest: &&str| rest.ends_with(|c: char| c.is_ascii_digit());
    (day.strip_suffix(['T', 't']).filter(is_joint).unwrap_or(day), Some(&text[day.len()..]))
}

fn parse_day(text: &str, this_year: i32, year_first: bool) -> Result<Day, Flaw> {
    use Part::{Month, Number};
    let full_year = |value: u32, digits| match digits {
        4 => value as i32,
        _ => this_year + 20 - (this_year + 20 - value as i32).rem_euclid(100),
    };
    let day = match parts(text).ok_or_else(|| Flaw::new("not a date"))? {
        [Some(Number { value, digits: 8 }), None, None] => {
            date(value as i32 / 10_000, value / 100 % 100, value % 100).filter(|_| value >= 10_000_000).map(Day::Plain)
        }
        [Some(Number { .. }), None, None] if text.bytes().all(|byte| byte.is_ascii_digit()) => {
            return Err(Flaw::new("a plain number, not a date"));
        }
        [Some(_), _, None] => return Err(Flaw::new("not a date with a day, a month and a year")),
        [
            Some(Number { value: year, digits }),
            Some(Month(month) | Number { value: month, digits: ..=2 }),
            Some(Number { value: day, digits: ..=2 }),
        ] if digits == 4 || (digits == 2 && year_first) => date(full_year(year, digits), month, day).map(Day::Plain),
        [Some(first), Some(second), Some(Number { value, digits: digits @ (2 | 4) })] => {
            let year = full_year(value, digits);
            match (first, second) {
                (Number { value: day, digits: ..=2 }, Month(month))
                | (Month(month), Number { value: day, digits: ..=2 }) => date(year, month, day).map(Day::Plain),
                (Number { value: a, digits: ..=2 }, Number { value: b, digits: ..=2 }) => {
                    if year_first && !text.contains('.') {
                        return Err(Flaw::new("not a date with the year first, as this column has them"));
                    }
                    by_order(date(year, b, a), date(year, a, b), text.contains('.'))?
                }
                _ => return Err(Flaw::new("not a date")),
            }
        }
        _ => return Err(Flaw::new("not a date")),
    };
    day.ok_or_else(|| Flaw::new("not a date that the calendar has"))
}

fn by_order(dmy: Option<NaiveDate>, mdy: Option<NaiveDate>, dotted: bool) -> Result<Option<Day>, Flaw> {
    Ok(match (dmy, mdy) {
        (None, Some(_)) if dotted => {
            return Err(Flaw::new("not a date, as with dots the day comes first; swap the day and the month"));
        }
        _ if dotted || dmy == mdy => dmy.map(Day::Plain),
        (Some(dmy), Some(mdy)) => Some(Day::Either { dmy, mdy }),
        (Some(date), None) => Some(Day::Only(DateOrder::Dmy, date)),
        (None, date) => date.map(|date| Day::Only(DateOrder::Mdy, date)),
    })
}

/// Up to three numbers and month names, among separators and words that add nothing.
fn parts(mut text: &str) -> Option<[Option<Part>; 3]> {
    let mut parts = [None; 3];
    let mut free = parts.iter_mut();
    if !text.starts_with(char::is_alphanumeric) {
        return None;
    }
    loop {
        text = text.trim_start_matches(|c: char| matches!(c, '-' | '/' | '.' | ',') || c.is_whitespace());
        if text.is_empty() {
            return Some(parts);
        }
        let digits = text.bytes().take_while(u8::is_ascii_digit).count();
        let length = if digits > 0 { digits } else { text.find(|c: char| !c.is_alphabetic()).unwrap_or(text.len()) };
        let (token, rest) = text.split_at(length);
        if digits > 0 {
            *free.next()? = Some(Part::Number { value: token.parse().ok()?, digits });
        } else if !FILLERS.iter().any(|filler| filler.eq_ignore_ascii_case(token)) && !starts_one_of(token, WEEKDAYS) {
            *free.next()? = Some(Part::Month(month(token)?));
        }
        text = rest;
    }
}

fn month(word: &str) -> Option<u32> {
    let mut months = (1..).zip(MONTHS).filter(|(_, names)| starts_one_of(word, names));
    // French `jui` starts both June and July.
    months.next().filter(|_| months.next().is_none()).map(|(number, _)| number)
}

fn starts_one_of(word: &str, names: &str) -> bool {
    let starts = |name: &str| {
        let mut letters = name.chars();
        word.chars().all(|c| letters.next() == c.to_lowercase().next())
    };
    word.len() >= 3 && names.split(' ').any(starts)
}
