//! The characters that a database with a code page for its encoding can hold. Any other fails its whole statement.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use sqlx::{Connection, PgConnection, Row};

/// By default, every character.
#[derive(Clone, Default)]
pub struct Repertoire(Option<Arc<HashSet<char>>>);

impl Repertoire {
    pub(super) async fn of_code_page(connection: &mut PgConnection) -> Result<Repertoire> {
        // The conversion fails for a byte that the code page leaves unassigned.
        const UPPER_HALF: &str = "SELECT array_to_string(results, '') FROM rowlift.read_cells(
            ARRAY(SELECT generate_series(128, 255)::text), $$convert_from(convert_to(chr(cell::int), 'UTF8'), 'UTF8')$$)";
        let mut tx = connection.begin().await?;
        let characters: String = sqlx::raw_sql(UPPER_HALF).fetch_one(&mut *tx).await?.try_get(0)?;
        tx.commit().await?;
        Ok(Repertoire(Some(Arc::new(characters.chars().collect()))))
    }

    fn lacks(&self, character: char) -> bool {
        !character.is_ascii() && self.0.as_ref().is_some_and(|held| !held.contains(&character))
    }

    /// The first character of `text` that the database cannot hold.
    #[inline]
    pub fn lacking(&self, text: &str) -> Option<char> {
        self.0.as_ref()?;
        text.chars().find(|character| self.lacks(*character))
    }

    /// For text that is only shown: it has `?` for each character that the database cannot hold.
    pub fn shown(&self, text: String) -> String {
        if self.lacking(&text).is_some() { text.replace(|character| self.lacks(character), "?") } else { text }
    }

    /// The same for the JSON of a report.
    pub fn report(&self, report: &impl Serialize) -> Result<String> {
        Ok(self.shown(serde_json::to_string(report)?))
    }
}
