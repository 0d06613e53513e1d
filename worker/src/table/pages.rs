//! Updates in the order of the table's pages, for a file that changes many of its rows.
//!
//! A new version of a row needs no index entries if it fits on the page of the old one. A full page has that room
//! only once some of its rows have been updated, committed and pruned. So the plan takes the pages in several sweeps
//! (`plan::sweeps`), and a chunk prunes its pages before it updates them. Most rows then stay on
//! their page, and the table does not swell.

use rowlift_shared::catalog::{Column, Table};
use rowlift_shared::db::Tx;
use rowlift_shared::recipe::{Part, Recipe};

use super::binary::Tid;

/// Beyond this, reading the pages between a chunk's rows costs more than it saves.
const PAGES_PER_ROW: usize = 2;

/// The field that holds a stored row's `ctid`, if the import may go by it.
pub fn address_field(recipe: &Recipe) -> Option<usize> {
    let is_plain = !recipe.has_side_effects() && recipe.lines.is_none();
    recipe.main.position("ctid").filter(|_| is_plain && !crate::plan::goes_in_order(recipe))
}

/// The other indexed fields, if one of those `set` is indexed, so that every index gets new entries. An index whose
/// columns an update does not name tries a *bottom-up deletion* on each full page, again and again as chunks commit.
pub fn to_restate<'a>(part: &'a Part, set: &'a [usize]) -> impl Iterator<Item = &'a Column> {
    let (table, column) = (&part.table, |n: usize| &part.fields[n].column);
    let moves = set.iter().any(|&n| table.is_indexed(column(n)));
    let others = (0..part.given).filter(move |n| moves && !set.contains(n)).map(column);
    others.filter(|other| {
        other.in_plain_index && other.readable && other.updatable && !other.always_identity && !table.is_unique(other)
    })
}

/// Has the pages of these rows pruned if they lie close together, and says whether they do. Any scan prunes, but
/// fetching a row by its `ctid` does not.
pub fn prune<'a>(tx: &mut Tx, table: &Table, ctids: impl ExactSizeIterator<Item = &'a str>) -> bool {
    // The same pages are read in every partition.
    let most = ctids.len() * PAGES_PER_ROW / table.partitions().max(1);
    let pages = ctids.filter_map(|ctid| ctid.parse().ok()).map(|Tid { page, .. }| page);
    let (first, last) = pages.fold((u32::MAX, 0), |(first, last), page| (first.min(page), last.max(page)));
    let are_close = last.checked_sub(first).is_some_and(|span| span as usize <= most);
    if are_close {
        let (table, end) = (table.relation.only(), last + 1);
        tx.later(&format!(
            "SELECT FROM {table} WHERE ctid >= '({first},0)' AND ctid < '({end},0)' OFFSET {}",
            i64::MAX
        ));
    }
    are_close
}
