//! What a trigger made of an import's write counts as the import's. So where there are triggers, the undo record
//! holds the rows as they are when their chunk is done, not as they were sent.

use std::collections::HashMap;

use anyhow::Result;
use compact_str::CompactString;
use rowlift_rows::line;
use rowlift_shared::db::Tx;
use rowlift_shared::recipe::Recipe;

use super::packed::Packer;
use super::record::{self, Action, Mark, Record, digest, is_at_rest};
use super::rows::WholeRows;
use crate::table::find::Lock;
use crate::write::judge::Write;
use crate::write::ledger::Ledger;

pub struct ReadBack<'a> {
    recipe: &'a Recipe,
    main: WholeRows,
    lines: Option<WholeRows>,
    /// By identity, the rows that the chunk updates, as they were before.
    before: HashMap<CompactString, String>,
}

impl<'a> ReadBack<'a> {
    /// None where rows are stored as they are sent.
    pub fn new(recipe: &'a Recipe) -> Option<Self> {
        recipe.has_side_effects().then(|| ReadBack {
            recipe,
            main: WholeRows::of(recipe.main.table.clone()),
            lines: recipe.lines.as_ref().map(|lines| WholeRows::of(lines.part.table.clone())),
            before: Default::default(),
        })
    }

    async fn find(&self, tx: &mut Tx, identities: &[&str]) -> Result<Vec<Option<String>>> {
        self.main.find(tx, self.recipe, &self.recipe.identity, identities, Lock::None).await
    }

    /// Reads the stored rows of `writes`, to tell later which of their other columns a trigger changed.
    pub async fn before(&mut self, tx: &mut Tx, writes: &[Write<'_>]) -> Result<()> {
        let identity = record::identity_fields(self.recipe)?;
        let stored = writes.iter().filter(|write| !write.is_new);
        let identities = Vec::from_iter(stored.map(|write| record::identity_of(&identity, |n| write.before(n))));
        let rows = self.find(tx, &Vec::from_iter(identities.iter().map(CompactString::as_str))).await?;
        self.before.extend(identities.into_iter().zip(rows).filter_map(|(identity, row)| Some((identity, row?))));
        Ok(())
    }

    /// Corrects the records of chunks that have been written.
    pub async fn after(&mut self, tx: &mut Tx, ledgers: &mut [Ledger]) -> Result<()> {
        for ledger in ledgers {
            let mut record = ledger.undo.record()?;
            self.correct(tx, &mut record).await?;
            ledger.undo = Packer::of(record)?;
        }
        self.before.clear();
        Ok(())
    }

    async fn correct(&self, tx: &mut Tx, record: &mut Record) -> Result<()> {
        let headers = self.find(tx, &Vec::from_iter(record.rows.iter().map(|row| row.identity.as_str()))).await?;
        let places: Vec<Option<usize>> = record.columns.iter().map(|column| self.main.place(column)).collect();
        let written = written_places(&self.main, &record.columns, &record.written);
        for (row, stored) in record.rows.iter_mut().zip(&headers) {
            let Some(stored) = stored else { continue };
            let cells: Vec<&str> = line::cells(stored).collect();
            match &mut row.action {
                Action::Created(mark) => *mark = mark_of(&self.main, &written, &cells),
                Action::Updated { changes, .. } => {
                    let mut expected: Vec<&str> =
                        line::cells(self.before.get(&*row.identity).unwrap_or(stored)).collect();
                    for change in changes {
                        if let Some(place) = places[change.column as usize] {
                            (change.new, expected[place]) = (cells[place].into(), cells[place]);
                        }
                    }
                    record.stamped.extend(self.main.differences(stored, |place| expected[place]));
                }
            }
        }
        if let Some((of, lines)) = self.recipe.lines.as_ref().zip(self.lines.as_ref()) {
            let written = written_places(lines, &record.line_columns, &record.lines_written);
            let stored = self.main.lines_of(tx, &headers, (of, lines), Lock::None).await?;
            for (marks, stored) in record.rows.iter_mut().map(|row| &mut row.lines).zip(stored) {
                let mark = |line: &String| mark_of(lines, &written, &Vec::from_iter(line::cells(line)));
                marks.iter_mut().for_each(|marks| *marks = stored.iter().map(mark).collect());
            }
        }
        Ok(())
    }
}

fn written_places(rows: &WholeRows, names: &[String], written: &[u16]) -> Vec<usize> {
    written.iter().filter_map(|&n| rows.place(&names[n as usize])).collect()
}

fn mark_of(rows: &WholeRows, written: &[usize], cells: &[&str]) -> Mark {
    let others = rows.columns.iter().zip(cells).enumerate().filter(|(place, _)| !written.contains(place));
    let made = others.filter(|(_, (column, cell))| !is_at_rest(column, cell));
    Mark {
        digest: digest(written.iter().map(|&place| cells[place])),
        left_out: Vec::new(),
        made: made.map(|(_, (column, cell))| (column.name.clone(), digest([cell]))).collect(),
    }
}
