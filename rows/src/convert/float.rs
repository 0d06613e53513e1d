//! `real` and `double precision`: the shortest text that reads back as the same value, as PostgreSQL prints it.

use std::fmt::{LowerExp, Write};
use std::str::FromStr;

use super::exact::Exact;
use super::number;
use crate::problem::Flaw;

pub fn write(number: &Exact, single: bool, out: &mut String) -> Result<(), Flaw> {
    // The type tells all numbers of this many digits apart, and prints an exponent from this many on.
    let safe_digits = if single { f32::DIGITS } else { f64::DIGITS } as usize;
    if number.significant().is_empty() {
        out.push('0');
    } else if number.significant().len() <= safe_digits && (-30..=safe_digits as i64).contains(&number.whole_digits()) {
        print(number, safe_digits, out);
    } else {
        // A double printed with 17 digits means its shortest form, also on its way into a `real`.
        let stored = stored_as::<f64>(number, f64::MANTISSA_DIGITS).and_then(|double| match single {
            true => [number, &double].into_iter().find_map(|number| stored_as::<f32>(number, f32::MANTISSA_DIGITS)),
            false => Some(double),
        });
        let stored = stored.ok_or_else(|| {
            Flaw::new(format!("a number that the column would round; it keeps about {safe_digits} digits"))
        })?;
        print(&stored, safe_digits, out);
    }
    Ok(())
}

/// The digits that PostgreSQL prints once the number is stored as an `F`, unless that would change one of its own.
fn stored_as<F: FromStr + LowerExp + PartialEq + Copy>(number: &Exact, bits: u32) -> Option<Exact> {
    let value: F = plain(number).parse().ok()?;
    let same =
        |other: &Exact| (other.significant(), other.whole_digits()) == (number.significant(), number.whole_digits());
    let rounded_to = |digits: usize| exact(&format!("{value:.*e}", digits.clamp(1, 800) - 1));
    let shortest = exact(&format!("{value:e}"))?;
    if !same(&shortest) && !same(&rounded_to(number.significant().len())?) {
        return None;
    }
    // Unlike Rust, PostgreSQL prints no number that lies just halfway to the next value, as 1e23 does.
    let reads_back = |text: String| text.parse::<F>().is_ok_and(|read| read == value);
    let lengths = shortest.significant().len()..=17;
    let mut candidates = lengths.flat_map(|digits| [rounded_to(digits), exact(&format!("{value:e}"))]).flatten();
    candidates
        .find(|digits| reads_back(plain(digits)) && neighbours(digits, bits).into_iter().flatten().all(reads_back))
}

/// A tenth above and below a large whole number. No other number of few digits lies halfway between two floats.
fn neighbours(number: &Exact, bits: u32) -> Option<[String; 2]> {
    let whole: i128 = plain(number).parse().ok().filter(|whole: &i128| whole.abs() > 1 << bits)?;
    Some([format!("{whole}.1"), format!("{}.9", whole - whole.signum())])
}

fn exact(text: &str) -> Option<Exact> {
    let mut number = Exact::default();
    number.set(&number::parse(text)?, false);
    Some(number)
}

fn plain(number: &Exact) -> String {
    let mut text = String::new();
    number.write(number.decimals(), &mut text);
    text
}

fn print(number: &Exact, exponent_from: usize, out: &mut String) {
    let exponent = number.whole_digits() - 1;
    if (-4..exponent_from as i64).contains(&exponent) {
        return number.write(number.decimals(), out);
    }
    let (first, rest) = number.significant().split_at(1);
    let (sign, point) = (if number.negative { "-" } else { "" }, if rest.is_empty() { "" } else { "." });
    let _ = write!(out, "{sign}{first}{point}{rest}e{exponent:+03}");
}
