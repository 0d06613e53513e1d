//! Rows that want the same value in a unique index other than the key. The earliest in the file gets it.
//!
//! A value that a stored row holds is refused even if the file gives that row another: whether it was free in time
//! would depend on which chunk ran first.

use anyhow::Result;
use rowlift_rows::line;
use rowlift_rows::problem::Problem;
use rowlift_rows::sort::{Sorted, Sorter};
use rowlift_shared::catalog::Index;
use rowlift_shared::recipe::Recipe;
use serde::{Deserialize, Serialize};

use super::key::Keys;
use super::{Planner, SIDE_SORT_BYTES};
use crate::unit::{Unit, is_known};
use crate::write::judge::Write;
use crate::write::refusal::Constraint;

pub struct Rivals<'a> {
    planner: &'a Planner,
    indexes: Vec<Contested<'a>>,
    /// By index and value, then by row.
    claims: Sorter,
}

struct Contested<'a> {
    index: &'a Index,
    fields: Vec<usize>,
    keys: Keys,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Claim {
    unit: u32,
    index: usize,
    line: u64,
    /// The unit's stored row has the value, and gives it up.
    is_held: bool,
}

/// By unit, the claims that it lost to.
pub struct Losses<'a> {
    indexes: Vec<Contested<'a>>,
    winners: Sorted,
}

impl<'a> Rivals<'a> {
    pub fn new(planner: &'a Planner) -> Self {
        let (main, key) = (&planner.recipe.main, planner.recipe.matching_key());
        // Rows with different keys differ in any index that has all of the key's parts.
        let follows_key =
            |index: &Index| key.is_some_and(|key| key.parts.iter().all(|part| index.parts.contains(part)));
        let contested = |index: &'a Index| {
            let fields =
                main.positions(&index.all_columns()).filter(|fields| fields.iter().any(|&n| n < main.given))?;
            Some(Contested { index, fields, keys: Keys::new(main, index).within_condition(index) })
        };
        let indexes = main.table.indexes.iter().filter(|index| !follows_key(index)).filter_map(contested).collect();
        Rivals { planner, indexes, claims: Sorter::new(SIDE_SORT_BYTES) }
    }

    pub fn are_possible(&self) -> bool {
        !self.indexes.is_empty()
    }

    /// `writes` are the units numbered from `first`.
    pub fn note(&mut self, first: u32, writes: &[Write]) -> Result<()> {
        let main = &self.planner.recipe.main;
        for (number, Contested { index, fields, keys }) in self.indexes.iter().enumerate() {
            let last = fields.iter().copied().max().unwrap_or_default();
            let (mut claims, mut rows) = (Vec::new(), Vec::new());
            for (unit, write) in (first..).zip(writes).filter(|(_, write)| write.touches(fields)) {
                let claim = Claim { unit, index: number, line: write.unit.place.line, is_held: false };
                if fields.iter().all(|&n| is_known(&write.after[n])) {
                    claims.push((claim, write.unit.place.row));
                    rows.push(line::join(&write.after[..=last]));
                }
                if let Some(before) = &write.before {
                    claims.push((Claim { is_held: true, ..claim }, 0));
                    rows.push(line::join(&before[..=last]));
                }
            }
            let rows: Vec<&str> = rows.iter().map(String::as_str).collect();
            let mut asked = Vec::new();
            if !keys.asked.is_empty() && !rows.is_empty() {
                asked = self.planner.ask(async |tx| keys.ask(tx, main, &rows).await)?;
            }
            let (mut key, mut buffer) = (Vec::new(), [0; 32]);
            for (n, ((claim, rank), row)) in claims.into_iter().zip(rows).enumerate() {
                let asked = asked.get(n).map_or("", String::as_str);
                let is_outside = index.condition.is_some() && line::cells(asked).last() == Some(line::NULL);
                if keys.write(row, asked, &mut key) && (!index.nulls_equal || is_outside) {
                    continue;
                }
                key.insert(0, number as u8);
                key.extend_from_slice(&rank.to_be_bytes());
                self.claims.push(&key, &[postcard::to_slice(&claim, &mut buffer)?])?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Losses<'a>> {
        let (mut claims, mut winners) = (self.claims.finish()?, Sorter::new(SIDE_SORT_BYTES));
        let (mut value, mut winner) = (Vec::new(), None);
        while let Some((key, claim)) = claims.advance()? {
            let (claimed, claim): (_, Claim) = (&key[..key.len() - size_of::<u64>()], postcard::from_bytes(claim)?);
            match winner.filter(|_| claimed == value) {
                Some(first @ Claim { unit, .. }) if unit != claim.unit && !claim.is_held => {
                    winners.push(&claim.unit.to_be_bytes(), &[&postcard::to_stdvec(&first)?])?;
                }
                Some(_) => {}
                None => {
                    claimed.clone_into(&mut value);
                    winner = Some(claim);
                }
            }
        }
        Ok(Losses { indexes: self.indexes, winners: winners.finish()? })
    }
}

impl Losses<'_> {
    /// Units are asked for in the order of their numbers.
    pub fn of(&mut self, number: u32, recipe: &Recipe, unit: &Unit) -> Result<Vec<Problem>> {
        let mut problems = Vec::new();
        while let Some(winner) = self.winners.seek(&number.to_be_bytes())? {
            let Claim { index, line, is_held, .. } = postcard::from_bytes(winner)?;
            let problem = Constraint::Unique(self.indexes[index].index)
                .problem(&recipe.main, &Vec::from_iter(line::cells(&unit.cells)));
            problems.push(problem.with_detail(match is_held {
                true => format!("the stored row of line {line}; import this row again once that has changed"),
                false => format!("line {line}"),
            }));
            self.winners.advance()?;
        }
        Ok(problems)
    }
}
