//! Times of day: `9:30`, `09:30:15.25`, `9:30 PM`, `9pm`, with or without a zone.

use std::fmt::Write;

use chrono_tz::Tz;

use crate::problem::Flaw;
use crate::wording::counted;

const SECONDS_A_DAY: u32 = 86_400;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Clock {
    /// Since midnight, up to 24:00:00.
    pub seconds: u32,
    pub micros: u32,
    /// How many decimals of a second it needs.
    pub decimals: usize,
    pub zone: Option<Zone>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Zone {
    /// Seconds ahead of UTC.
    Offset(i32),
    Named(Tz),
}

pub fn parse(text: &str) -> Option<Clock> {
    let (clock, rest) = parse_time(text)?;
    Some(Clock { zone: if rest.is_empty() { None } else { Some(parse_zone(rest)?) }, ..clock })
}

#[cold]
pub fn refusal(time: &str) -> Flaw {
    Flaw::new(match parse_time(time) {
        Some(_) => "a time with an unclear zone; write an offset such as +02:00",
        None => "not a date with a valid time of day",
    })
}

/// The time, and what follows it.
fn parse_time(text: &str) -> Option<(Clock, &str)> {
    let (numbers, count, mut rest) = sexagesimal(text)?;
    let [mut hour, minute, second] = numbers;
    let mut fraction = "";
    if count == 3
        && let Some(after) = rest.strip_prefix(['.', ',']).or_else(|| after_colon(rest))
    {
        (fraction, rest) = digits(after)?;
        fraction = fraction.trim_end_matches('0');
    }
    rest = rest.trim_start();
    match [("a", 0), ("p", 12)].into_iter().find_map(|(letter, hours)| Some((after_half(rest, letter)?, hours))) {
        Some((after, hours)) if (1..=12).contains(&hour) => (hour, rest) = (hour % 12 + hours, after.trim_start()),
        None if count > 1 => {}
        _ => return None,
    }
    let seconds = hour * 3600 + minute * 60 + second;
    let micros = fraction.bytes().chain([b'0'; 6]).take(6).fold(0, |n, digit| n * 10 + u32::from(digit - b'0'));
    let valid = seconds < SECONDS_A_DAY || (seconds == SECONDS_A_DAY && fraction.is_empty());
    valid.then_some((Clock { seconds, micros, decimals: fraction.len(), zone: None }, rest))
}

/// SQL Server puts a colon before its milliseconds.
fn after_colon(text: &str) -> Option<&str> {
    text.strip_prefix(':').filter(|after| digits(after).is_some_and(|(millis, _)| millis.len() == 3))
}

/// What follows `pm`, `p.m.` or the Spanish `p. m.`.
fn after_half<'a>(text: &'a str, letter: &str) -> Option<&'a str> {
    let (_, rest) = text.split_at_checked(1).filter(|(first, _)| first.eq_ignore_ascii_case(letter))?;
    rest.strip_prefix('.').map_or(word(rest, "m"), |rest| word(rest.trim_start(), "m."))
}

/// `9`, `9:30`, `09:30:15` or `093015`: the three numbers, how many were written, and what follows.
fn sexagesimal(text: &str) -> Option<([u32; 3], usize, &str)> {
    let (first, mut rest) = digits(text)?;
    let mut parts = [first, "0", "0"];
    let mut count = 1;
    match first.len() {
        1 | 2 => {
            while count < 3
                && let Some(after) = rest.strip_prefix(':')
            {
                (parts[count], rest) = digits(after).filter(|(part, _)| part.len() == 2)?;
                count += 1;
            }
        }
        4 => (parts, count) = ([&first[..2], &first[2..], "0"], 2),
        6 => (parts, count) = ([&first[..2], &first[2..4], &first[4..]], 3),
        _ => return None,
    }
    let numbers = parts.map(|part| part.bytes().fold(0, |n, digit| n * 10 + u32::from(digit - b'0')));
    (numbers[1] < 60 && numbers[2] < 60).then_some((numbers, count, rest))
}

fn digits(text: &str) -> Option<(&str, &str)> {
    Some(text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())).filter(|(digits, _)| !digits.is_empty())
}

/// What follows this word at the start of the text, in any case.
fn word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(word.len())?;
    (start.eq_ignore_ascii_case(word) && !rest.starts_with(char::is_alphabetic)).then_some(rest)
}

/// Abbreviations other than UTC and GMT are refused: IST is India, Israel and Ireland.
fn parse_zone(text: &str) -> Option<Zone> {
    let offset = ["z", "utc", "gmt"].into_iter().find_map(|name| word(text, name)).unwrap_or(text);
    let Some(amount) = offset.strip_prefix(['+', '-', '\u{2212}']) else {
        return match offset {
            "" => Some(Zone::Offset(0)),
            _ => text.parse().ok().filter(|_| text.contains('/')).map(Zone::Named),
        };
    };
    let ([hours @ ..16, minutes, seconds], _, "") = sexagesimal(amount)? else { return None };
    let seconds = (hours * 3600 + minutes * 60 + seconds) as i32;
    Some(Zone::Offset(if offset.starts_with('+') { seconds } else { -seconds }))
}

pub fn write_time(text: &str, precision: u8, out: &mut String) -> Result<(), Flaw> {
    // Digits alone are a time only after a date's `T`.
    let clock = parse(text).filter(|_| text.contains([':', 'm', 'M'])).ok_or_else(|| Flaw::new("not a time of day"))?;
    if clock.zone.is_some() {
        return Err(Flaw::new("a time with a zone, which the column would lose"));
    }
    clock.write(precision, out)
}

impl Clock {
    pub fn write(self, precision: u8, out: &mut String) -> Result<(), Flaw> {
        if self.decimals > precision.min(6).into() {
            return Err(Flaw::new(match precision {
                0 => "more precise than the whole seconds that the column keeps".to_owned(),
                _ => {
                    format!("more precise than the {} of a second that the column keeps", counted(precision, "decimal"))
                }
            }));
        }
        push_pairs([self.seconds / 3600, self.seconds / 60 % 60, self.seconds % 60], ':', out);
        if self.decimals > 0 {
            let _ = write!(out, ".{:06}", self.micros);
            out.truncate(out.len() - (6 - self.decimals));
        }
        Ok(())
    }
}

/// Three numbers below 100 with two digits each. `write!` takes several times as long.
pub fn push_pairs(numbers: [u32; 3], separator: char, out: &mut String) {
    for (index, number) in numbers.into_iter().enumerate() {
        if index > 0 {
            out.push(separator);
        }
        push_pair(number, out);
    }
}

pub fn push_pair(number: u32, out: &mut String) {
    out.push(char::from(b'0' + (number / 10) as u8));
    out.push(char::from(b'0' + (number % 10) as u8));
}
