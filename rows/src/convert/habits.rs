//! What only a column as a whole can show: that the usual reading of its cells is probably not the one meant.

use super::date::Pairs;

/// Fewer cells could be so by chance.
const LEAST_AMOUNTS: u32 = 2;
const LEAST_YEARS: u32 = 4;
/// How far back the dates of an export that starts them with a short year are expected to lie.
const RECENT_YEARS: i32 = 10;

/// Every number of a whole-number column is like `12.000`, as a program prints a quantity with three decimals.
#[derive(Default)]
pub struct ZeroFractions {
    alike: u32,
    has_others: bool,
}

impl ZeroFractions {
    #[inline]
    pub fn see(&mut self, is_alike: bool) {
        if is_alike { self.alike = self.alike.saturating_add(1) } else { self.has_others = true }
    }

    pub fn are_the_rule(&self) -> bool {
        self.alike >= LEAST_AMOUNTS && !self.has_others
    }
}

/// Dates such as `24/01/15`, `24/01/16` and `24/02/03`, which by the usual reading fall on one day in many years.
#[derive(Default)]
pub struct YearsFirst {
    /// A bit for each value that was seen.
    firsts: u128,
    lasts: u128,
    has_others: bool,
    /// A date that the two readings differ on, and its line.
    example: Option<(String, u64)>,
}

impl YearsFirst {
    pub fn see(&mut self, pairs: Option<Pairs>, this_year: i32, text: &str, line: u64) {
        let is_recent = |pairs: &Pairs| (this_year + 1 - pairs.first as i32).rem_euclid(100) <= RECENT_YEARS;
        let Some(Pairs { first, last }) = pairs.filter(is_recent) else { return self.has_others = true };
        self.firsts |= 1 << first;
        self.lasts |= 1 << last;
        if self.example.is_none() && first != last {
            self.example = Some((text.to_owned(), line));
        }
    }

    pub fn suspect(&self) -> Option<&(String, u64)> {
        let (firsts, lasts) = (self.firsts.count_ones(), self.lasts.count_ones());
        self.example.as_ref().filter(|_| !self.has_others && lasts >= LEAST_YEARS && lasts >= 2 * firsts)
    }
}
