//! Rows that refer to rows of the same file, by a foreign key or a lookup. Each gets a depth, so that it can be
//! written after those that it needs.
//!
//! The references are matched by sorting. The tree itself is the one thing that the plan holds in memory for each
//! row: four bytes, and eight for each reference.

use anyhow::Result;
use rowlift_rows::line;
use rowlift_rows::sort::Sorter;
use rowlift_shared::recipe::{Field, Recipe};

use super::SIDE_SORT_BYTES;
use crate::unit::{Kin, PENDING, is_known};
use crate::write::judge::Write;

/// Of the rows that share a name, enough to let a lookup find the exact one or see that there are several.
const MOST_NAMESAKES: usize = 4;

/// The import's chunks must be written one after the other.
pub fn goes_in_order(recipe: &Recipe) -> bool {
    // Which of two rows breaks these would otherwise be a matter of timing.
    let lines_can_clash = recipe.lines.as_ref().is_some_and(|lines| {
        lines.part.table.indexes.iter().any(|index| {
            let is_given = |column: &String| lines.part.position(column).is_some_and(|n| n < lines.part.given);
            index.columns.iter().any(is_given)
                && !lines.link.columns.iter().all(|column| index.columns.contains(column))
        })
    });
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
    is_lookup: bool,
    ignores_case: bool,
}

fn ties(recipe: &Recipe) -> Vec<Tie> {
    let main = &recipe.main;
    let own_keys = main.table.foreign_keys.iter().filter(|key| key.other.sql == main.table.relation.sql);
    let by_key = own_keys.filter_map(|key| {
        let given = |columns| main.positions(columns).filter(|fields| fields.iter().any(|&n| n < main.given));
        let (from, to) = (given(&key.columns)?, given(&key.other_columns)?);
        let ignores_case = to.iter().any(|&n| main.fields[n].column.type_name() == "citext");
        Some(Tie { from, to, is_lookup: false, ignores_case })
    });
    let by_name = main.given().iter().enumerate().filter_map(|(n, field)| {
        Some(Tie { from: vec![n], to: vec![looked_up_field(recipe, field)?], is_lookup: true, ignores_case: true })
    });
    by_key.chain(by_name).collect()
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
                    let value = if tie.ignores_case { line::join(cells).to_lowercase() } else { line::join(cells) };
                    self.ends.push(&[&[number as u8], value.as_bytes(), &[0, end]].concat(), &[&unit.to_be_bytes()])?;
                }
            }
        }
        Ok(())
    }

    /// None if no unit refers to another.
    pub fn finish(self, units: u32) -> Result<Option<Tree>> {
        let mut ends = self.ends.finish()?;
        let (mut value, mut parents, mut edges, mut own_parents) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        while let Some(([key @ .., end], unit)) = ends.advance()? {
            let unit = u32::from_be_bytes(unit.try_into()?);
            if key != value {
                key.clone_into(&mut value);
                parents.clear();
            }
            match *end {
                BRINGS => parents.extend((parents.len() < MOST_NAMESAKES).then_some(unit)),
                // A foreign key is tested once its row is there.
                NEEDS if parents.contains(&unit) => own_parents.push(unit),
                _ => edges.extend(parents.iter().map(|&parent| (unit, parent))),
            }
        }
        edges.sort_unstable();
        own_parents.sort_unstable();
        Ok((edges.len() + own_parents.len() > 0).then(|| Tree::new(units, edges, own_parents)))
    }
}

pub struct Tree {
    /// Sorted pairs of a unit and one that it refers to.
    edges: Vec<(u32, u32)>,
    own_parents: Vec<u32>,
    depths: Vec<u32>,
}

const UNSEEN: u32 = u32::MAX;
/// In a cycle or below one; and, during the search, on the present path.
const CYCLIC: u32 = u32::MAX - 1;

impl Tree {
    fn new(units: u32, edges: Vec<(u32, u32)>, own_parents: Vec<u32>) -> Tree {
        let mut tree = Tree { edges, own_parents, depths: vec![UNSEEN; units as usize] };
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

    fn parents(&self, unit: u32) -> impl Iterator<Item = u32> {
        let first = self.edges.partition_point(|&(child, _)| child < unit);
        self.edges[first..].iter().take_while(move |(child, _)| *child == unit).map(|&(_, parent)| parent)
    }

    /// None in or below a cycle.
    pub fn depth(&self, unit: u32) -> Option<u32> {
        Some(self.depths[unit as usize]).filter(|&depth| depth != CYCLIC)
    }

    pub fn kin(&self, number: u32) -> Kin {
        let itself = self.own_parents.binary_search(&number).ok().map(|_| number);
        Kin { number, parents: self.parents(number).chain(itself).collect() }
    }
}
