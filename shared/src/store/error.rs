use std::{
    error::Error,
    io::{self, ErrorKind},
    path::Path,
};

use object_store::client::HttpError;

/// Paths and URLs stand in `[at …]`, which is left out over HTTP.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the stored file is missing [at {file}]; put it back and resume, or import the file again")]
    Missing { file: String },
    #[error("the stored file is damaged, as {how} [at {file}]; restore it and resume, or import the file again")]
    Damaged { file: String, how: &'static str },
    #[error("the disk is full [at {file}]; free some space, or point ROWLIFT_FILES elsewhere")]
    Full { file: String },
    #[error("the file is larger than the limit of {limit} bytes; split it, or raise limits.file_size in rowlift.toml")]
    TooLarge { limit: u64 },
    /// Passes: worth trying again.
    #[error("cannot reach the file store [at {place}: {cause}]")]
    Unreachable { place: String, cause: String },
    /// Another process may have the right keys.
    #[error("cannot use the file store [at {place}: {cause}]; check ROWLIFT_FILES and the AWS_* variables")]
    Refused { place: String, cause: String },
    /// The fault is the sender's, not the store's.
    #[error("could not read the file to its end: {0}")]
    Unreadable(io::Error),
    #[error("{0}")]
    Other(String),
}

impl StoreError {
    /// Says in plain words what went wrong with a local file.
    pub fn of_file(path: &Path, error: io::Error) -> StoreError {
        let file = path.display().to_string();
        match error.kind() {
            ErrorKind::NotFound => StoreError::Missing { file },
            ErrorKind::UnexpectedEof => StoreError::short(file),
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => StoreError::Full { file },
            _ => StoreError::Other(format!(
                "cannot use a stored file [at {file}: {error}]; check ROWLIFT_FILES and its permissions"
            )),
        }
    }

    pub(super) fn of_object(url: String, error: object_store::Error) -> StoreError {
        let causes = || std::iter::successors(Some(&error as &dyn Error), |cause| (*cause).source());
        let cause = causes().last().map(ToString::to_string).unwrap_or_default();
        // object_store keeps the status of a refusal private, and shows it only in its message.
        let passes = ["status code: 5", "status code: 429", "status code: 408"].iter().any(|code| cause.contains(code));
        match error {
            object_store::Error::NotFound { .. } if !cause.contains("NoSuchBucket") => {
                StoreError::Missing { file: url }
            }
            _ if cause.contains("URL scheme is not allowed") => StoreError::Other(format!(
                "cannot use the file store [at {url}: {cause}]; \
                 AWS_ENDPOINT must start with https://, or with http:// if AWS_ALLOW_HTTP=true"
            )),
            _ if passes || causes().any(|cause| cause.is::<HttpError>()) => {
                StoreError::Unreachable { place: url, cause }
            }
            _ => StoreError::Refused { place: url, cause },
        }
    }

    pub(super) fn short(file: String) -> StoreError {
        StoreError::Damaged { file, how: "it is shorter than it was" }
    }
}

impl From<tokio::task::JoinError> for StoreError {
    fn from(error: tokio::task::JoinError) -> StoreError {
        StoreError::Other(format!("work on a stored file was cut short: {error}"))
    }
}

/// Names the file in an I/O error.
pub(super) trait At<T> {
    fn at(self, path: &Path) -> Result<T, StoreError>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, StoreError> {
        self.map_err(|error| StoreError::of_file(path, error))
    }
}

/// For work that has nothing to do where a file is missing.
pub(super) fn unless_missing<T: Default>(result: Result<T, StoreError>) -> Result<T, StoreError> {
    match result {
        Err(StoreError::Missing { .. }) => Ok(T::default()),
        other => other,
    }
}
