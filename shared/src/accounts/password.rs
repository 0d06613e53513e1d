use anyhow::{Result, anyhow};
use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use tokio::sync::Semaphore;

use crate::refuse;

const FEWEST_CHARACTERS: usize = 8;

/// A hash takes 19 MiB and a core, so a rush of sign-ins waits in line.
static HASHING: Semaphore = Semaphore::const_new(2);

pub async fn hash_new(password: &str) -> Result<String> {
    if password.chars().count() < FEWEST_CHARACTERS {
        refuse!("the password is too short; it needs at least {FEWEST_CHARACTERS} characters");
    }
    in_turn(password, hash).await?
}

/// Takes as long without a stored hash as with one, so that the time does not tell which names exist.
pub async fn matches(password: &str, stored: Option<String>) -> Result<bool> {
    in_turn(password, move |password| match stored {
        Some(stored) => Ok(Argon2::default().verify_password(password, stored.as_str()).is_ok()),
        None => hash(password).map(|_| false),
    })
    .await?
}

fn hash(password: &[u8]) -> Result<String> {
    Ok(Argon2::default().hash_password(password).map_err(|error| anyhow!("{error}"))?.to_string())
}

async fn in_turn<T: Send + 'static>(password: &str, work: impl FnOnce(&[u8]) -> T + Send + 'static) -> Result<T> {
    let (turn, password) = (HASHING.acquire().await?, password.to_owned());
    Ok(tokio::task::spawn_blocking(move || (work(password.as_bytes()), turn)).await?.0)
}
