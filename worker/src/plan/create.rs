//! `--create`: makes the table from the file.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use rowlift_rows::infer::{self, Inferred};
use rowlift_rows::names::fold;
use rowlift_shared::imports::Import;
use rowlift_shared::imports::reading::{Depth, Reader, read_error};
use rowlift_shared::options::{Mode, Options};
use rowlift_shared::recipe::mapping::columns_mapped;
use rowlift_shared::sql::{commas, ident};
use rowlift_shared::store::LocalFile;
use rowlift_shared::wording::did_you_mean;
use rowlift_shared::{App, catalog, refuse};
use sqlx::types::Json;

use super::Unclear;
use super::publish::final_unless_passing;

/// A table that exists is left as it is. Gives the import with the options that fit a new one.
pub async fn table_if_asked(app: &App, mut import: Import, file: &Arc<LocalFile>) -> Result<Import> {
    let options = import.request.options_with_presets()?;
    if options.create != Some(true) {
        return Ok(import);
    }
    let mut tx = app.db.begin().await?;
    let exists = catalog::exists(&mut tx, &import.request.target.table).await?;
    tx.commit().await?;
    if exists {
        return Ok(import);
    }
    if import.request.target.has_secrets() {
        refuse!(
            "--create would name columns after the file's first row, which may hold a secret; create the table first"
        );
    }
    let reader = Reader::new(app, &import, file.clone(), &options, BTreeSet::new());
    let conventions = options.conventions(import.created_at.date_naive());
    let (headers, columns) = tokio::task::spawn_blocking(move || -> Result<_> {
        let mut source = reader.open(Depth::Whole)?;
        source.require_header().map_err(read_error)?;
        let columns = infer::columns(&mut source, &conventions).map_err(read_error)?;
        Ok((source.headers().to_vec(), columns))
    })
    .await??;
    let mut columns = mapped(columns, &headers, &options, &import.request.options)?;
    let key = key_columns(&columns, &headers, &options)?;
    columns.iter_mut().filter(|column| key.contains(&column.name)).for_each(Inferred::use_as_key);
    // Whatever fails later would leave an empty table behind.
    if let Some(question) = infer::question(&mut columns).filter(|_| options.readings.is_empty()) {
        return Err(Unclear(question).into());
    }
    let mut definitions: Vec<String> =
        columns.iter().map(|column| format!("{} {}", ident(&column.name), column.sql_type)).collect();
    let mut taken: BTreeSet<String> = columns.iter().map(|column| fold(&column.name)).collect();
    let set = options.set.keys().filter(|name| taken.insert(fold(name)));
    definitions.extend(set.map(|name| format!("{} text", ident(name))));
    definitions
        .extend((!key.is_empty()).then(|| format!("PRIMARY KEY ({})", commas(key.iter().map(|name| ident(name))))));
    let create = format!("CREATE TABLE {} ({})", import.turn_table, commas(definitions));
    if options.is_check() {
        refuse!("a check creates no table, so it has none to check against; --create would run: {create}");
    }

    let own = &mut import.request.options;
    own.map.extend(columns.iter().map(|column| (format!("#{}", column.position + 1), column.name.clone())));
    own.mode = own.mode.or(key.is_empty().then_some(Mode::Append));
    own.key = key;
    let mut tx = app.db.begin().await?;
    tx.script(&create).await.context("cannot create the table").map_err(final_unless_passing)?;
    let update = sqlx::query("UPDATE rowlift.imports SET request = $2 WHERE id = $1");
    update.bind(import.id).bind(Json(&import.request)).execute(tx.ready().await?).await?;
    tx.commit().await?;
    Ok(import)
}

/// `--map` renames a column, or leaves it out.
fn mapped(mut columns: Vec<Inferred>, headers: &[String], options: &Options, own: &Options) -> Result<Vec<Inferred>> {
    for (header, name) in &options.map {
        let positions = columns_mapped(headers, header, own)?;
        columns
            .iter_mut()
            .filter(|column| positions.contains(&column.position))
            .for_each(|column| column.name.clone_from(name));
    }
    columns.retain(|column| !column.name.is_empty());
    let mut names = BTreeSet::new();
    if let Some(twice) = columns.iter().find(|column| !names.insert(fold(&column.name))) {
        refuse!("--map gives two columns the name {}; give each its own, or leave one out", twice.name);
    }
    Ok(columns)
}

fn key_columns(columns: &[Inferred], headers: &[String], options: &Options) -> Result<Vec<String>> {
    let find = |key: &String| {
        let column = columns
            .iter()
            .find(|column| [&column.name, &headers[column.position]].map(|name| fold(name)).contains(&fold(key)));
        match column.map(|column| &column.name).or(options.set.keys().find(|name| *name == key)) {
            Some(name) => Ok(name.clone()),
            None => {
                let hint = did_you_mean(key, columns.iter().map(|column| column.name.as_str()));
                refuse!("--key names {key}, which is not a column of the file{hint}")
            }
        }
    };
    options.key.iter().map(find).collect()
}
