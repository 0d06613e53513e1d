//! Rows that want the same value in a unique index other than the key. The earliest in the file gets it,
//! unless it loses another value.
//!
//! A value that a stored row holds is refused even if the file gives that row another: whether it was free in time
//! would depend on which chunk ran first.

use anyhow::Result;
use rowlift_rows::line;
use rowlift_rows::problem::Problem;
use rowlift_rows::sort::{Sorted, Sorter};
use rowlift_shared::catalog::Index;
use rowlift_shared::recipe::{Fill, Recipe};
use serde::{Deserialize, Serialize};

use super::key::Keys;
use super::{Planner, SIDE_SORT_BYTES};
use crate::unit::{Place, Unit, is_known};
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
    row: u64,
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
        // The defaults of a column that the file lacks can clash too.
        let may_clash_in = |index: &Index, n: usize| match &main.fields[n].fill {
            _ if n < main.given => true,
            Fill::Known(cell) => main.table.keeps_defaults() && (cell != line::NULL || index.nulls_equal),
            _ => false,
        };
        let contested = |index: &'a Index| {
            let fields =
                main.positions(&index.all_columns()).filter(|fields| fields.iter().any(|&n| may_clash_in(index, n)))?;
            Some(Contested { index, fields, keys: Keys::new(main, index).within_condition(index) })
        };
        let indexes = main.table.indexes.iter().filter(|index| !follows_key(index)).filter_map(contested).collect();
        Rivals { planner, indexes, claims: Sorter::new(SIDE_SORT_BYTES) }
    }

    /// How many indexes rows can clash in.
    pub fn indexes(&self) -> usize {
        self.indexes.len()
    }

    /// `writes` are the units numbered from `first`.
    pub fn note(&mut self, first: u32, writes: &[Write]) -> Result<()> {
        let main = &self.planner.recipe.main;
        for (number, Contested { index, fields, keys }) in self.indexes.iter().enumerate() {
            let last = fields.iter().copied().max().unwrap_or_default();
            let (mut claims, mut rows) = (Vec::new(), Vec::new());
            for (unit, write) in (first..).zip(writes).filter(|(_, write)| write.touches(fields)) {
                let Place { row, line, .. } = write.unit.place;
                let claim = Claim { unit, index: number, row, line, is_held: false };
                if fields.iter().all(|&n| is_known(&write.after[n])) {
                    claims.push((claim, row));
                    rows.push(line::join(&write.after[..=last]));
                }
                if !write.is_new {
                    claims.push((Claim { is_held: true, ..claim }, 0));
                    rows.push(line::join((0..=last).map(|n| write.before(n))));
                }
            }
            let rows: Vec<&str> = rows.iter().map(String::as_str).collect();
            let mut asked = Vec::new();
            if !keys.asked.is_empty() && !rows.is_empty() {
                asked = self.planner.ask(async |tx| keys.ask(tx, main, &rows).await)?;
            }
            let (mut key, mut buffer) = (Vec::new(), [0; 48]);
            for (n, ((claim, rank), row)) in claims.into_iter().zip(rows).enumerate() {
                let asked = asked.get(n).map_or("", String::as_str);
                let is_outside = index.condition.is_some() && line::cells(asked).last() == Some(line::NULL);
                if !is_known(asked) || keys.write(row, asked, &mut key) && (!index.nulls_equal || is_outside) {
                    continue;
                }
                key.insert(0, number as u8);
                key.extend_from_slice(&rank.to_be_bytes());
                self.claims.push(&key, &[postcard::to_slice(&claim, &mut buffer)?])?;
            }
        }
        Ok(())
    }

    /// Walks the disputed claims in file order, as a row that loses one value must not take another.
    pub fn finish(self) -> Result<Losses<'a>> {
        let (mut disputes, values) = disputes(self.claims.finish()?)?;
        let (mut winners, mut of_row) = (Sorter::new(SIDE_SORT_BYTES), Vec::<Dispute>::new());
        // By value, the line of the row that got it, or zero.
        let mut takers = vec![0; values];
        loop {
            let next: Option<Dispute> =
                disputes.advance()?.map(|(_, bytes)| postcard::from_bytes(bytes)).transpose()?;
            if next.is_none_or(|next| of_row.first().is_some_and(|own| own.claim.unit != next.claim.unit)) {
                let winner = |own: &Dispute| {
                    own.holder.or((takers[own.value] > 0).then(|| Claim { line: takers[own.value], ..own.claim }))
                };
                let lost_to: Vec<Claim> = of_row.iter().filter_map(winner).collect();
                for winner in &lost_to {
                    winners.push(&of_row[0].claim.unit.to_be_bytes(), &[&postcard::to_stdvec(winner)?])?;
                }
                of_row.drain(..).filter(|_| lost_to.is_empty()).for_each(|own| takers[own.value] = own.claim.line);
            }
            match next {
                Some(next) => of_row.push(next),
                None => return Ok(Losses { indexes: self.indexes, winners: winners.finish()? }),
            }
        }
    }
}

/// A claim to a value that another unit claims or holds too.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Dispute {
    claim: Claim,
    /// The disputed values are numbered.
    value: usize,
    holder: Option<Claim>,
}

/// The disputes by row, and the number of values disputed.
fn disputes(mut claims: Sorted) -> Result<(Sorted, usize)> {
    let (mut disputes, mut values) = (Sorter::new(SIDE_SORT_BYTES), 0);
    let (mut value, mut first, mut is_disputed) = (Vec::new(), None, false);
    while let Some((key, claim)) = claims.advance()? {
        let (claimed, claim): (_, Claim) = (&key[..key.len() - size_of::<u64>()], postcard::from_bytes(claim)?);
        let Some(first): Option<Claim> = first.filter(|_| claimed == value) else {
            claimed.clone_into(&mut value);
            (first, is_disputed) = (Some(claim), false);
            continue;
        };
        if first.unit == claim.unit {
            continue;
        }
        let is_new = !std::mem::replace(&mut is_disputed, true);
        values += usize::from(is_new);
        for claim in is_new.then_some(first).into_iter().chain([claim]).filter(|claim| !claim.is_held) {
            let dispute = Dispute { claim, value: values - 1, holder: first.is_held.then_some(first) };
            disputes.push(&claim.row.to_be_bytes(), &[&postcard::to_stdvec(&dispute)?])?;
        }
    }
    Ok((disputes.finish()?, values))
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
