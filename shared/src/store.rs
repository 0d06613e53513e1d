//! Where an import's files are kept: a folder, or `s3://bucket/prefix`. A file is `<import id>/<name>`.

mod bucket;
mod error;
mod folder;
mod local;

use std::{ops::Range, sync::Arc, time::Duration};

use anyhow::{Result, bail};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncRead;
use uuid::Uuid;

use self::{bucket::Bucket, folder::Folder};
pub use self::{
    error::StoreError,
    local::{LocalFile, Staged},
};

/// Tells a file from a damaged copy of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub bytes: u64,
    /// XXH3, 64 bits.
    pub checksum: u64,
}

impl Fingerprint {
    /// Of a file that nobody has read yet. Any file of this size passes for it.
    pub fn unread(bytes: u64) -> Fingerprint {
        Fingerprint { bytes, checksum: 0 }
    }
}

#[derive(Clone)]
pub struct FileStore(Place);

#[derive(Clone)]
enum Place {
    Folder(Folder),
    Bucket(Arc<Bucket>),
}

impl FileStore {
    /// Touches neither disk nor network. S3 is set up by the usual `AWS_*` variables.
    pub fn open(location: &str) -> Result<FileStore> {
        let variables = std::env::vars_os();
        let readable = variables.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        FileStore::open_with(location, readable)
    }

    /// Like [`open`](Self::open), with these variables in place of the environment.
    pub fn open_with(location: &str, variables: impl IntoIterator<Item = (String, String)>) -> Result<FileStore> {
        Ok(FileStore(match location.split_once("://") {
            None => Place::Folder(Folder::new(location)?),
            Some(("s3", path)) => Place::Bucket(Arc::new(Bucket::new(path, variables)?)),
            Some((scheme, _)) => bail!("ROWLIFT_FILES must be a folder or s3://bucket/prefix, not {scheme}://"),
        }))
    }

    /// Names the place: the S3 URL, or the host and the absolute path.
    pub fn label(&self) -> String {
        match &self.0 {
            Place::Folder(folder) => folder.label(),
            Place::Bucket(bucket) => bucket.label(),
        }
    }

    /// Whether this is a folder store that holds the import's folder, even an empty one.
    pub async fn has_folder_of(&self, import: Uuid) -> bool {
        matches!(&self.0, Place::Folder(folder) if folder.of(import).is_dir())
    }

    /// A local file to fill from a blocking thread and then [`keep`](Self::keep). It is removed when dropped.
    pub fn stage(&self, import: Uuid) -> Result<Staged, StoreError> {
        match &self.0 {
            Place::Folder(folder) => folder.stage(import),
            Place::Bucket(_) => Staged::unnamed(),
        }
    }

    /// Gives a staged file its name, in place of any file of that name. It is durable when this returns.
    pub async fn keep(&self, staged: Staged, import: Uuid, name: &str) -> Result<(), StoreError> {
        match &self.0 {
            Place::Folder(folder) => folder.keep(staged, import, name).await,
            Place::Bucket(bucket) => bucket.keep(staged, import, name).await,
        }
    }

    /// Stores a stream, in bounded memory. Leaves nothing behind on an error, past `limit` bytes, or when dropped.
    pub async fn receive(
        &self,
        import: Uuid,
        name: &str,
        from: impl AsyncRead + Send + Unpin,
        limit: u64,
    ) -> Result<Fingerprint, StoreError> {
        let is_first = matches!(&self.0, Place::Folder(folder) if !folder.of(import).is_dir());
        let mut staged = self.stage(import)?;
        if is_first {
            staged.take_empty_folder_along();
        }
        let fingerprint = staged.fill(from, limit).await?;
        self.keep(staged, import, name).await?;
        Ok(fingerprint)
    }

    /// Exactly these bytes of a file. No others are fetched, and these are not kept in the cache.
    pub async fn range(&self, import: Uuid, name: &str, range: Range<u64>) -> Result<Bytes, StoreError> {
        match &self.0 {
            _ if range.is_empty() => Ok(Bytes::new()),
            Place::Folder(folder) => folder.range(import, name, range).await,
            Place::Bucket(bucket) => bucket.range(import, name, range).await,
        }
    }

    /// The file on local disk: itself, or a private download that is removed on drop. It is not verified.
    pub async fn local(&self, import: Uuid, name: &str) -> Result<LocalFile, StoreError> {
        match &self.0 {
            Place::Folder(folder) => folder.local(import, name).await,
            Place::Bucket(bucket) => bucket.download(import, name, u64::MAX).await,
        }
    }

    /// Like [`local`](Self::local), but a download stops after `bytes`.
    pub async fn local_start(&self, import: Uuid, name: &str, bytes: u64) -> Result<LocalFile, StoreError> {
        match &self.0 {
            Place::Folder(folder) => folder.local(import, name).await,
            Place::Bucket(bucket) => bucket.download(import, name, bytes).await,
        }
    }

    pub async fn size(&self, import: Uuid, name: &str) -> Result<u64, StoreError> {
        match &self.0 {
            Place::Folder(folder) => folder.size(import, name).await,
            Place::Bucket(bucket) => bucket.size(import, name).await,
        }
    }

    /// The bytes in all files of an import.
    pub async fn size_of_all(&self, import: Uuid) -> Result<u64, StoreError> {
        match &self.0 {
            Place::Folder(folder) => folder.size_of_all(import).await,
            Place::Bucket(bucket) => bucket.size_of_all(import).await,
        }
    }

    /// Removes every file of an import but those named, temporary ones too.
    pub async fn remove_except(&self, import: Uuid, keep: &[&str]) -> Result<(), StoreError> {
        match &self.0 {
            Place::Folder(folder) => folder.remove_except(import, keep).await,
            Place::Bucket(bucket) => bucket.remove_except(import, keep).await,
        }
    }

    /// Removes every file of an import, and returns how many bytes they held.
    pub async fn remove_all(&self, import: Uuid) -> Result<u64, StoreError> {
        let bytes = self.size_of_all(import).await?;
        match &self.0 {
            Place::Folder(folder) => folder.remove_all(import).await?,
            Place::Bucket(bucket) => bucket.remove_except(import, &[]).await?,
        }
        Ok(bytes)
    }

    /// The imports that have files here, each with the time of the last change to one.
    pub async fn imports(&self) -> Result<Vec<(Uuid, DateTime<Utc>)>, StoreError> {
        match &self.0 {
            Place::Folder(folder) => folder.imports().await,
            Place::Bucket(bucket) => bucket.imports().await,
        }
    }

    /// A URL to which anyone may PUT this file for a while. A folder has none.
    pub async fn presign_put(&self, import: Uuid, name: &str, valid: Duration) -> Result<Option<String>, StoreError> {
        match &self.0 {
            Place::Folder(_) => Ok(None),
            Place::Bucket(bucket) => bucket.presign_put(import, name, valid).await.map(Some),
        }
    }
}

/// Runs file system calls off the async threads.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, StoreError> + Send + 'static,
) -> Result<T, StoreError> {
    tokio::task::spawn_blocking(work).await?
}
