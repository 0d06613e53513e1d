//! The fields that the database may decide and that must be known after a write: those by which an undo, a document's
//! lines, a hook or a notification find the row.

use anyhow::{Context, Result};
use rowlift_shared::db::Tx;
use rowlift_shared::recipe::{Fill, Recipe};

use super::judge::Write;
use crate::unit::VARYING;

#[derive(Default)]
pub struct Handles<'a> {
    /// Ids that are drawn before the insert, each with its SQL. With nothing to return, the insert can be a `COPY`.
    drawn: Vec<(usize, &'a str)>,
    /// The others, which the write has to return.
    pub returned: Vec<usize>,
}

impl<'a> Handles<'a> {
    pub fn of(recipe: &'a Recipe) -> Result<Handles<'a>> {
        let (main, table) = (&recipe.main, &recipe.main.table);
        let mut columns = recipe.identity.columns.clone();
        columns.extend(recipe.lines.iter().flat_map(|lines| lines.link.other_columns.clone()));
        if recipe.target.after_create.is_some() || recipe.target.notify.is_some() {
            columns.extend(table.primary_key().iter().flat_map(|key| key.columns.clone()));
        }
        let mut handles = Handles::default();
        for n in main.positions(&columns).with_context(|| format!("{} cannot be read", columns.join(", ")))? {
            let field = &main.fields[n];
            let is_open = field.fill == Fill::Varying && !field.is_key;
            // From the table, as a resume reads that anew.
            match table.column(&field.column.name).and_then(|column| column.next_value.as_deref()) {
                Some(sql) if is_open && table.takes_copy() && !table.has_triggers => handles.drawn.push((n, sql)),
                _ if is_open || recipe.has_side_effects() => handles.returned.push(n),
                _ => {}
            }
        }
        Ok(handles)
    }

    pub fn drawn(&self) -> Vec<usize> {
        self.drawn.iter().map(|(n, _)| *n).collect()
    }

    /// Gives new rows the ids that they have left to the database, in the order of the rows.
    pub async fn draw(&self, tx: &mut Tx, writes: &mut [Write<'_>]) -> Result<()> {
        for &(n, next_value) in &self.drawn {
            let new = writes.iter_mut().filter(|write| write.is_new);
            let open = Vec::from_iter(new.map(|write| &mut write.after[n]).filter(|cell| **cell == VARYING));
            if !open.is_empty() {
                let rows = format!("(SELECT generate_series(1, {})) new", open.len());
                let ids: String = tx.value(&format!("SELECT string_agg({next_value}::text, ' ') FROM {rows}")).await?;
                open.into_iter().zip(ids.split(' ')).for_each(|(cell, id)| *cell = id.to_owned().into());
            }
        }
        Ok(())
    }
}
