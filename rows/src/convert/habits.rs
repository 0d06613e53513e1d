//! What only a column as a whole can show: that the usual reading of its cells is probably not the one meant.

use super::date::Pairs;

/// Fewer cells could be so by chance.
const LEAST_AMOUNTS: u32 = 2;
const LEAST_YEARS: u32 = 4;
/// How far back the dates of an export that starts them with a short year are expected to lie.
const RECENT_YEARS: i32 = 10;

/// What the file's columns, and the user's answers about them, say between them.
#[derive(Clone, Copy, Default)]
pub struct Hints {
    pub has_zero_fractions: bool,
    pub has_years_first: bool,
    pub has_years_last: bool,
}

/// Every number of a whole-number column is like `12.000`, as a program prints a quantity with three decimals.
#[derive(Default)]
pub struct ZeroFractions {
    alike: u32,
    has_others: bool,
}

impl ZeroFractions {
    #[inline]
    pub fn see(&mut self, text: &str, is_alike: bool) {
        if is_alike { self.alike = self.alike.saturating_add(1) } else { self.has_others |= text != "0" }
    }

    pub fn are_there(&self) -> bool {
        self.alike > 0
    }

    pub fn are_the_rule(&self, hints: Hints) -> bool {
        (self.alike >= LEAST_AMOUNTS || hints.has_zero_fractions) && !self.has_others
    }
}

/// Dates such as `24/01/15`, `24/01/16` and `24/02/03`, which by the usual reading fall on one day in many years.
#[derive(Default)]
pub struct YearsFirst {
    /// A bit for each value that was seen.
    firsts: u128,
    lasts: u128,
    /// Some date does not start like a recent year.
    pub has_others: bool,
    /// A date that the two readings differ on, and its line.
    example: Option<(String, u64)>,
}

impl YearsFirst {
    pub fn see(&mut self, text: &str, line: u64, this_year: i32) {
        let Some(Pairs { first, last }) = Pairs::of(text) else { return self.has_others = true };
        self.has_others |= (this_year + 1 - first as i32).rem_euclid(100) > RECENT_YEARS;
        self.firsts |= 1 << first;
        self.lasts |= 1 << last;
        if self.example.is_none() && first != last {
            self.example = Some((text.to_owned(), line));
        }
    }

    pub fn suspect(&self, hints: Hints) -> Option<&(String, u64)> {
        let (firsts, lasts) = (self.firsts.count_ones(), self.lasts.count_ones());
        let looks_so = !self.has_others && lasts >= LEAST_YEARS && lasts >= 2 * firsts;
        self.example.as_ref().filter(|_| hints.has_years_first || looks_so && !hints.has_years_last)
    }
}
