//! Rows that refer to rows of the same file, by a foreign key or a lookup. Each gets a depth, so that it can be
//! written after those that it needs.
//!
//! The references are matched by sorting. The tree itself is the one thing that the plan holds in memory for each
//! row: four bytes, and twelve for each reference.

use std::borrow::Cow;

use anyhow::Result;
use rowlift_rows::line;
use rowlift_rows::problem::Problem;
use rowlift_rows::sort::Sorter;
use rowlift_shared::catalog::Column;
use rowlift_shared::recipe::{Field, Recipe};

use super::SIDE_SORT_BYTES;
use crate::unit::{Kin, PENDING, Parent, Unit, is_known};
use crate::write::judge::Write;
use crate::write::same::plain;

/// Of the rows that share a name, enough to let a lookup find the exact one or see that there are several.
const MOST_NAMESAKES: usize = 4;

/// The import's chunks must be written one after the other.
pub fn goes_in_order(recipe: &Recipe) -> bool {
    // Which of two rows breaks these would otherwise be a matter of timing.
    let lines_can_clash = recipe.lines.as_ref().is_some_and(|lines| lines.unique_across_documents().next().is_some());
    !ties(recipe).is_empty() || lines_can_clash || recipe.parts().any(|part| part.table.has_exclusions)
}

/// For a field that is looked up in the import's own table: the field of the file that holds those names.
pub fn looked_up_field(recipe: &Recipe, field: &Field) -> Option<usize> {
    let lookup = field.lookup.as_ref().filter(|lookup| lookup.relation.sql == recipe.main.table.relation.sql)?;
    recipe.main.position(&lookup.by.name).filter(|&n| n < recipe.main.given)
}

/// One way in which a row refers to another.
struct Tie {
    from: Vec<usize>,
    to: Vec<usize>,
    /// Those of `to`.
    columns: Vec<Column>,
    is_lookup: bool,
    ignores_case: bool,
}

impl Tie {
    /// The field that tells this tie from others. One on both of its sides, such as a tenant's id, does not.
    fn field(&self) -> usize {
        *self.from.iter().find(|field| !self.to.contains(field)).unwrap_or(&self.from[0])
    }
}

fn ties(recipe: &Recipe) -> Vec<Tie> {
    let main = &recipe.main;
    let columns = |fields: &[usize]| fields.iter().map(|&n| main.fields[n].column.clone()).collect();
    let own_keys = main.table.foreign_keys.iter().filter(|key| key.other.sql == main.table.relation.sql);
    let by_key = own_keys.filter_map(|key| {
        let given = |columns| main.positions(columns).filter(|fields| fields.iter().any(|&n| n < main.given));
        let (from, to) = (given(&key.columns)?, given(&key.other_columns)?);
        let ignores_case = to.iter().any(|&n| main.fields[n].column.type_name() == "citext");
        Some(Tie { columns: columns(&to), from, to, is_lookup: false, ignores_case })
    });
    let by_name = main.given().iter().enumerate().filter_map(|(n, field)| {
        let to = vec![looked_up_field(recipe, field)?];
        Some(Tie { columns: columns(&to), from: vec![n], to, is_lookup: true, ignores_case: true })
    });
    by_key.chain(by_name).collect()
}

fn one_spelling<'a>(column: &Column, cell: &'a str) -> Cow<'a, str> {
    if column.type_name() == "bpchar" { cell.trim_end_matches(' ').into() } else { plain(column, cell) }
}

pub struct Family {
    ties: Vec<Tie>,
    /// By tie and value: first the units that bring the value, then those that need it.
    ends: Sorter,
}

const BRINGS: u8 = 0;
const NEEDS: u8 = 1;
/// It needs the value before it can be written, even from itself.
const NEEDS_FIRST: u8 = 2;

impl Family {
    pub fn new(recipe: &Recipe) -> Family {
        Family { ties: ties(recipe), ends: Sorter::new(SIDE_SORT_BYTES) }
    }

    pub fn is_possible(&self) -> bool {
        !self.ties.is_empty()
    }

    pub fn note(&mut self, unit: u32, write: &Write) -> Result<()> {
        for (number, tie) in self.ties.iter().enumerate() {
            for (fields, end) in [(&tie.to, BRINGS), (&tie.from, if tie.is_lookup { NEEDS_FIRST } else { NEEDS })] {
                let cell = |&n: &usize| match end {
                    NEEDS_FIRST => write.after[n].strip_prefix(PENDING),
                    _ => Some(&*write.after[n]).filter(|cell| is_known(cell) && *cell != line::NULL),
                };
                if let Some(cells) =
                    fields.iter().map(cell).collect::<Option<Vec<_>>>().filter(|_| write.touches(fields))
                {
                    let spelling =
                        line::join(cells.into_iter().zip(&tie.columns).map(|(cell, of)| one_spelling(of, cell)));
                    let value = if tie.ignores_case { &spelling.to_lowercase() } else { &spelling };
                    let key = [&[number as u8], value.as_bytes(), &[0, end]].concat();
                    self.ends.push(&key, &[&unit.to_be_bytes(), spelling.as_bytes()])?;
                }
            }
        }
        Ok(())
    }

    /// None if no unit refers to another.
    pub fn finish(self, units: u32) -> Result<Option<Tree>> {
        let mut ends = self.ends.finish()?;
        let (mut value, mut bringers, mut edges) = (Vec::new(), Vec::<(u32, Vec<u8>)>::new(), Vec::new());
        while let Some(([key @ .., end], entry)) = ends.advance()? {
            let (unit, spelling) = entry.split_at(size_of::<u32>());
            let (unit, tie) = (u32::from_be_bytes(unit.try_into()?), key[0]);
            if key != value {
                key.clone_into(&mut value);
                bringers.clear();
            }
            if *end == BRINGS {
                bringers.extend((bringers.len() < MOST_NAMESAKES).then(|| (unit, spelling.to_vec())));
                continue;
            }
            // A name is looked up exactly if it can be.
            let has_exact = bringers.iter().any(|(_, own)| own == spelling);
            let parents = bringers.iter().filter(|(_, own)| !has_exact || own == spelling);
            // A foreign key is tested once its row is there, so a row may refer to itself by one.
            edges.extend(parents.map(|&(parent, _)| Edge {
                unit,
                parent,
                tie,
                waits: parent != unit || *end != NEEDS,
            }));
        }
        edges.sort_unstable();
        let fields = self.ties.iter().map(Tie::field).collect();
        Ok((!edges.is_empty()).then(|| Tree::new(units, edges, fields)))
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    unit: u32,
    tie: u8,
    parent: u32,
    /// The parent must be written first.
    waits: bool,
}

pub struct Tree {
    /// Sorted.
    edges: Vec<Edge>,
    /// By tie, its field.
    fields: Vec<usize>,
    depths: Vec<u32>,
}

const UNSEEN: u32 = u32::MAX;
/// In a cycle or below one; and, during the search, on the present path.
const CYCLIC: u32 = u32::MAX - 1;

impl Tree {
    fn new(units: u32, edges: Vec<Edge>, fields: Vec<usize>) -> Tree {
        let mut tree = Tree { edges, fields, depths: vec![UNSEEN; units as usize] };
        // Without recursion, as a chain may be as long as the file.
        let mut path = Vec::new();
        for start in 0..units {
            path.extend((tree.depths[start as usize] == UNSEEN).then_some(start));
            while let Some(&unit) = path.last() {
                tree.depths[unit as usize] = CYCLIC;
                let depth_of = |parent: u32| tree.depths[parent as usize];
                let unseen = tree.parents(unit).find(|&parent| depth_of(parent) == UNSEEN);
                if let Some(parent) = unseen {
                    path.push(parent);
                    continue;
                }
                let depth = tree.parents(unit).map(|parent| (depth_of(parent) + 1).min(CYCLIC)).max();
                tree.depths[unit as usize] = depth.unwrap_or(0);
                path.pop();
            }
        }
        tree
    }

    fn edges(&self, unit: u32) -> impl Iterator<Item = &Edge> {
        let first = self.edges.partition_point(|edge| edge.unit < unit);
        self.edges[first..].iter().take_while(move |edge| edge.unit == unit)
    }

    fn parents(&self, unit: u32) -> impl Iterator<Item = u32> {
        self.edges(unit).filter(|edge| edge.waits).map(|edge| edge.parent)
    }

    /// None in or below a cycle.
    pub fn depth(&self, unit: u32) -> Option<u32> {
        Some(self.depths[unit as usize]).filter(|&depth| depth != CYCLIC)
    }

    /// Why a unit in or below a cycle cannot be written.
    pub fn cycle(&self, number: u32, recipe: &Recipe, unit: &Unit) -> Option<Problem> {
        let edge = self.edges(number).find(|edge| edge.waits && self.depth(edge.parent).is_none())?;
        let at = self.fields[edge.tie as usize];
        let message = match edge.parent == number {
            true => "what this new row itself is called, which makes a cycle; import it without the reference first",
            false => "a row in or below a cycle of references, so it cannot be written first",
        };
        let (name, cell) = (&recipe.main.fields[at].name, line::nth(&unit.cells, at));
        Some(match line::value(cell.strip_prefix(PENDING).unwrap_or(cell)) {
            Some(value) => Problem::of_cell(name, &value, message),
            None => Problem::of_column(name, message),
        })
    }

    pub fn kin(&self, number: u32) -> Kin {
        let parent = |edge: &Edge| Parent { number: edge.parent, field: self.fields[edge.tie as usize] };
        Kin { number, parents: self.edges(number).map(parent).collect() }
    }
}
