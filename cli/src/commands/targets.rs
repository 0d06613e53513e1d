//! `rowlift targets`.

use anyhow::Result;
use clap::Args;
use rowlift_shared::destination::{Destination, FieldInfo};
use rowlift_shared::{App, catalog};
use serde::Serialize;

use super::connect;
use crate::terminal::{Format, Page};

/// With more tables than this, their fields would bury the list of them.
const MOST_DESCRIBED: usize = 20;

#[derive(Args)]
pub struct Arguments {
    /// Only this target or table
    name: Option<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Described {
    name: String,
    table: String,
    /// It is in `rowlift.toml`, so the dashboard and the API reach it too.
    configured: bool,
    fields: Vec<FieldInfo>,
}

pub async fn run(Arguments { name, format }: Arguments) -> Result<()> {
    let app = connect().await?;
    let (mut names, mut only_named) = (Vec::from_iter(name), Vec::new());
    if names.is_empty() {
        let mut tx = app.db.begin().await?;
        let mut tables = catalog::importable_tables(&mut tx).await?;
        tx.commit().await?;
        tables.retain(|table| !app.config.targets.contains_key(table));
        names.extend(app.config.targets.keys().cloned());
        if format.json || tables.len() <= MOST_DESCRIBED {
            names.extend(tables);
        } else {
            only_named = tables;
        }
    }
    let mut targets = Vec::new();
    for name in names {
        targets.push(describe(&app, name).await?);
    }
    format.print(&targets[..], |targets| page(targets, only_named))
}

async fn describe(app: &App, name: String) -> Result<Described> {
    let destination = load(app, &name).await?;
    let (fields, configured) = (destination.fields(), app.config.targets.contains_key(&name));
    Ok(Described { name, table: destination.table.relation.name, configured, fields })
}

pub async fn load(app: &App, name: &str) -> Result<Destination> {
    let mut tx = app.db.begin().await?;
    let destination = Destination::load(&mut tx, &app.config.target_or_table(name), false).await?;
    tx.commit().await?;
    Ok(destination)
}

fn page(targets: &[Described], only_named: Vec<String>) -> Page {
    let mut page = Page::default();
    if targets.is_empty() && only_named.is_empty() {
        page.line("There is no table that this role may write to. `rowlift import --create` makes one from a file.");
    }
    for Described { name, table, configured, fields } in targets {
        page.heading(if *configured { format!("{name} (in rowlift.toml; table {table})") } else { name.clone() });
        page.table("  <<<", fields.iter().map(|field| [field.name.clone(), field.kind.clone(), rules(field)]));
    }
    let heading = "Tables (`rowlift targets NAME` shows the fields of one)";
    page.section(heading, "  <", only_named.into_iter().map(|table| [table]));
    page
}

fn rules(field: &FieldInfo) -> String {
    let marks =
        [(field.key, "key"), (field.required, "required"), (field.ask, "given by --set"), (field.secret, "hashed")];
    let marks = marks.into_iter().filter(|(applies, _)| *applies).map(|(_, mark)| mark.to_owned());
    let aliases = field.aliases.iter().map(|alias| format!("also called \"{alias}\""));
    marks.chain(field.rules.iter().cloned()).chain(aliases).collect::<Vec<_>>().join("; ")
}
