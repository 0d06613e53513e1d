//! Hashes the secrets of rows that will be created, on all cores and outside any transaction.

use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use argon2::{Argon2, PasswordHasher};
use futures::{StreamExt, TryStreamExt};
use rowlift_rows::line;
use rowlift_shared::App;
use rowlift_shared::imports::summary::Phase;
use rowlift_shared::recipe::Recipe;
use rowlift_shared::target::Hash;
use tokio::sync::Semaphore;
use uuid::Uuid;

use crate::lease::Lease;
use crate::run::begin;
use crate::unit::Unit;
use crate::write::judge::{Verdict, judge};
use crate::write::probe::probe;
use crate::write::screen::Screen;

/// bcrypt would ignore the rest without a word.
pub const BCRYPT_BYTES: usize = 72;

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Shared by all imports of this process, as argon2 takes 19 MiB a hash.
static CORES: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(cores()));

/// Replaces the secrets of new rows by their hashes. `done` rows were reported before.
pub async fn hash_new(
    app: &App,
    id: Uuid,
    recipe: &Recipe,
    units: &mut [Unit<'_>],
    lease: &Lease,
    done: u64,
) -> Result<()> {
    if !recipe.target.has_secrets() {
        return Ok(());
    }
    let mut tx = begin(app, id).await?;
    // What the plan saw may be out of date, and a row found to be new only later would have no hash.
    units.iter_mut().for_each(|unit| unit.stored = Default::default());
    probe(&mut tx, recipe, units).await?;
    let creates = units.iter().enumerate().filter_map(|(n, unit)| match judge(recipe, unit) {
        Verdict::Write(write) if write.is_new => Some((n, write)),
        _ => None,
    });
    let (numbers, writes): (Vec<usize>, Vec<_>) = creates.unzip();
    let problems = Screen::new(recipe).test(&mut tx, &writes).await?;
    drop(writes);
    tx.rollback().await?;
    let numbers = numbers.into_iter().zip(problems).filter(|(_, problems)| problems.is_empty()).map(|(n, _)| n);
    let jobs: Vec<(usize, String)> = numbers.map(|n| (n, units[n].cells.to_string())).collect();

    let hashes: Vec<Option<Hash>> = recipe.main.given().iter().map(|field| field.hash).collect();
    let total = units.len() as u64;
    let mut done = done + total - jobs.len() as u64;
    let hash_row = move |(n, cells): (usize, String)| {
        let hashes = hashes.clone();
        async move {
            let _core = CORES.acquire().await?;
            anyhow::Ok((n, tokio::task::spawn_blocking(move || hash_cells(&hashes, &cells)).await??))
        }
    };
    let mut hashed = futures::stream::iter(jobs).map(hash_row).buffer_unordered(cores()).boxed();
    while let Some((n, cells)) = hashed.try_next().await? {
        (units[n].cells, units[n].hashed) = (cells.into(), true);
        done += 1;
        lease.report(Phase::Writing, done, done.max(total))?;
    }
    Ok(())
}

fn hash_cells(hashes: &[Option<Hash>], cells: &str) -> Result<String> {
    let hash_cell = |(cell, hash): (&str, &Option<Hash>)| match (line::value(cell), hash) {
        (Some(secret), Some(Hash::Argon2)) => {
            Ok(Argon2::default().hash_password(secret.as_bytes()).map_err(|error| anyhow!("{error}"))?.to_string())
        }
        (Some(secret), Some(Hash::Bcrypt)) => Ok(bcrypt::hash(secret.as_bytes(), bcrypt::DEFAULT_COST)?),
        _ => Ok(cell.to_owned()),
    };
    line::cells(cells).zip(hashes).map(hash_cell).collect::<Result<Vec<_>>>().map(line::join)
}
