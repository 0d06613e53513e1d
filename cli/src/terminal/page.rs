//! Text for a person to read, laid out in paragraphs and tables.

use anyhow::Result;
use console::{Alignment, Style, measure_text_width, pad_str};

use super::printable;

#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn line(&mut self, text: impl AsRef<str>) {
        self.styled(text, Style::new());
    }

    pub fn styled(&mut self, text: impl AsRef<str>, style: Style) {
        self.0 += &format!("{}\n", style.apply_to(printable(text.as_ref()).trim_end()));
    }

    /// Starts a new paragraph.
    pub fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    pub fn heading(&mut self, text: impl AsRef<str>) {
        self.gap();
        self.styled(text, Style::new().bold());
    }

    /// `layout` starts with the indent, and then has a `<` or `>` for the alignment of each column.
    pub fn table<const N: usize>(&mut self, layout: &str, rows: impl IntoIterator<Item = [String; N]>) {
        let (indent, alignments) = layout.split_at(layout.len() - N);
        let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| printable(&cell))).collect();
        let widths: [usize; N] =
            std::array::from_fn(|column| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0));
        for row in &rows {
            let cells = row.iter().zip(widths).zip(alignments.chars()).map(|((cell, width), side)| {
                pad_str(cell, width, if side == '>' { Alignment::Right } else { Alignment::Left }, None)
            });
            self.line(format!("{indent}{}", cells.collect::<Vec<_>>().join("  ")));
        }
    }

    /// A table under its heading, or nothing if it has no rows.
    pub fn section<const N: usize>(
        &mut self,
        heading: &str,
        layout: &str,
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let mut rows = rows.into_iter().peekable();
        if rows.peek().is_some() {
            self.heading(heading);
            self.table(layout, rows);
        }
    }

    pub fn print(&self) -> Result<()> {
        super::print(&self.0)
    }
}
