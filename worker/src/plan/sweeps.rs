//! Puts updates in the order of the table's pages, a part of each page's rows at a time. `table::pages` says why.

use rowlift_rows::line;
use rowlift_shared::recipe::Recipe;

use crate::table::binary::Tid;
use crate::table::pages::address_field;

const MOST_SWEEPS: u32 = 16;

/// The sweeps go over about this many pages at a time, which the database keeps in memory meanwhile. With far fewer, a
/// sweep would meet the one before it, whose rows cannot be pruned yet.
const WINDOW_PAGES: u32 = 8192;

pub struct Sweeps {
    /// How many cells of a stored row follow its `ctid`.
    after_address: usize,
    /// The given fields in which a change makes a row leave its page, whatever room there is.
    indexed: Vec<usize>,
    window_pages: u32,
    updates: u64,
    rows_per_page: u16,
}

impl Sweeps {
    pub fn new(recipe: &Recipe, table_pages: u32) -> Option<Sweeps> {
        let main = &recipe.main;
        let is_indexed = |&n: &usize| !main.fields[n].is_key && main.table.is_indexed(&main.fields[n].column);
        let indexed = (0..main.given).filter(is_indexed).collect();
        let after_address = main.fields.len() - 1 - address_field(recipe)?;
        Some(Sweeps { after_address, indexed, window_pages: window_pages(table_pages), updates: 0, rows_per_page: 0 })
    }

    /// An update's place in the order. `spared` stored rows have needed none so far.
    pub fn rank(&mut self, cells: &str, stored: &str, spared: u64) -> Option<u64> {
        let Tid { page, slot } = stored.rsplit_terminator('\t').nth(self.after_address)?.parse().ok()?;
        (self.updates, self.rows_per_page) = (self.updates + 1, self.rows_per_page.max(slot));
        let differs = |&n: &usize| ![line::NULL, line::nth(stored, n)].contains(&line::nth(cells, n));
        let sweep = if self.indexed.iter().any(differs) { 0 } else { u32::from(slot) % self.count(spared) };
        Some(u64::from(page / self.window_pages * MOST_SWEEPS + sweep) << 32 | u64::from(page))
    }

    /// The rows of the first sweep find no room and move, and each sweep prunes every page, which costs half as much
    /// as moving a row. The sum is least at the root of twice the updates on a page.
    fn count(&self, spared: u64) -> u32 {
        let per_page = f64::from(self.rows_per_page) * self.updates as f64 / (self.updates + spared) as f64;
        ((2.0 * per_page).sqrt() as u32).clamp(1, MOST_SWEEPS)
    }
}

/// Windows of one size, so that the last is not left with too few pages.
fn window_pages(table_pages: u32) -> u32 {
    let windows = (table_pages / WINDOW_PAGES).max(1);
    table_pages.div_ceil(windows).max(WINDOW_PAGES)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_last_window_is_as_large_as_the_others() {
        assert_eq!([0, 100, 9000, 17_883].map(super::window_pages), [8192, 8192, 9000, 8942]);
    }
}
