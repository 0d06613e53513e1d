//! The store on S3, or on a server that speaks its protocol.

use std::{collections::BTreeMap, io::Seek, ops::Range, os::fd::AsRawFd, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures::{StreamExt, TryStreamExt};
use object_store::{
    BackoffConfig, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig,
    aws::{AmazonS3, AmazonS3Builder},
    buffered::BufWriter,
    path::Path,
    signer::Signer,
};
use tokio::io::AsyncWriteExt;
use tokio_util::{io::ReaderStream, sync::CancellationToken};
use uuid::Uuid;

use super::{
    LocalFile, Staged, StoreError, blocking,
    error::{At, unless_missing},
    local::unnamed_file,
};

/// An upload holds `PARTS_AT_ONCE` parts in memory, and S3 takes 10,000 parts: files of up to 80 GiB.
const PART: usize = 8 << 20;
const PARTS_AT_ONCE: usize = 4;

pub struct Bucket {
    s3: Arc<AmazonS3>,
    name: String,
    prefix: Path,
}

impl Bucket {
    pub fn new(location: &str, variables: impl IntoIterator<Item = (String, String)>) -> Result<Bucket> {
        let (name, prefix) = location.split_once('/').unwrap_or((location, ""));
        ensure!(!name.is_empty(), "ROWLIFT_FILES names no bucket; write s3://bucket/prefix");
        let prefix = Path::parse(prefix).context("the prefix in ROWLIFT_FILES is not a path")?;
        // Jobs try again by themselves, so a short patience here only lets an outage be reported sooner.
        let retry =
            RetryConfig { backoff: BackoffConfig::default(), max_retries: 4, retry_timeout: Duration::from_secs(60) };
        let settings = variables.into_iter().filter(|(name, _)| name.starts_with("AWS_"));
        let settings = settings.filter_map(|(name, value)| Some((name.to_lowercase().parse().ok()?, value)));
        let s3 = settings.fold(AmazonS3Builder::new(), |s3, (setting, value)| s3.with_config(setting, value));
        let s3 = s3.with_bucket_name(name).with_retry(retry).build();
        Ok(Bucket {
            s3: Arc::new(s3.context("cannot set up S3; check the AWS_* variables")?),
            name: name.into(),
            prefix,
        })
    }

    pub fn label(&self) -> String {
        self.url(&self.prefix)
    }

    fn url(&self, key: &Path) -> String {
        format!("s3://{}/{key}", self.name)
    }

    fn folder(&self, import: Uuid) -> Path {
        self.prefix.clone().join(import.to_string())
    }

    fn key(&self, import: Uuid, name: &str) -> Path {
        self.folder(import).join(name)
    }

    fn explain(&self, key: &Path) -> impl Fn(object_store::Error) -> StoreError + use<> {
        let url = self.url(key);
        move |error| StoreError::of_object(url.clone(), error)
    }

    pub async fn keep(&self, mut staged: Staged, import: Uuid, name: &str) -> Result<(), StoreError> {
        let (file, staged) = blocking(move || {
            staged.file.rewind().at(staged.path())?;
            Ok((staged.reader()?, staged))
        })
        .await?;
        let key = self.key(import, name);
        let explain = self.explain(&key);
        let mut upload = BufWriter::with_capacity(self.s3.clone(), key, PART).with_max_concurrency(PARTS_AT_ONCE);
        let given_up = CancellationToken::new();
        let _give_up_on_drop = given_up.clone().drop_guard();
        // A task of its own, so that it lives to abort the upload: S3 keeps, and bills for, unfinished ones.
        let task = tokio::spawn(async move {
            let path = staged.path();
            let sent = given_up.run_until_cancelled(async {
                let mut blocks = ReaderStream::with_capacity(tokio::fs::File::from_std(file), 1 << 20);
                while let Some(block) = blocks.try_next().await.at(path)? {
                    upload.put(block).await.map_err(&explain)?;
                }
                Ok(())
            });
            match sent.await {
                Some(Ok(())) => upload.shutdown().await.map_err(|error| match error.downcast() {
                    Ok(refusal) => explain(refusal),
                    Err(error) => StoreError::of_file(path, error),
                }),
                unfinished => {
                    let _ = upload.abort().await;
                    unfinished.unwrap_or(Ok(()))
                }
            }
        });
        task.await?
    }

    pub async fn range(&self, import: Uuid, name: &str, range: Range<u64>) -> Result<Bytes, StoreError> {
        let key = self.key(import, name);
        match self.s3.get_range(&key, range.clone()).await.map_err(self.explain(&key)) {
            Ok(bytes) if bytes.len() as u64 == range.end - range.start => Ok(bytes),
            Ok(_) => Err(StoreError::short(self.url(&key))),
            // S3 refuses a range that starts beyond the end.
            Err(StoreError::Refused { .. }) if self.size(import, name).await? < range.end => {
                Err(StoreError::short(self.url(&key)))
            }
            Err(error) => Err(error),
        }
    }

    pub async fn download(&self, import: Uuid, name: &str, most: u64) -> Result<LocalFile, StoreError> {
        let key = self.key(import, name);
        let size = self.size(import, name).await?.min(most);
        let (mut file, path) = (tokio::fs::File::from_std(unnamed_file()?), std::env::temp_dir());
        // In parts, because the client's time-out is for a whole request.
        let ranges = (0..size).step_by(PART).map(|start| start..size.min(start + PART as u64));
        let mut parts =
            futures::stream::iter(ranges).map(|part| self.range(import, name, part)).buffered(PARTS_AT_ONCE);
        while let Some(part) = parts.try_next().await? {
            file.write_all(&part).await.at(&path)?;
        }
        file.flush().await.at(&path)?;
        let path = format!("/proc/self/fd/{}", file.as_raw_fd()).into();
        Ok(LocalFile { path, name: self.url(&key), _download: Some(file.into_std().await) })
    }

    pub async fn size(&self, import: Uuid, name: &str) -> Result<u64, StoreError> {
        let key = self.key(import, name);
        Ok(self.s3.head(&key).await.map_err(self.explain(&key))?.size)
    }

    async fn list(&self, folder: &Path) -> Result<Vec<ObjectMeta>, StoreError> {
        self.s3.list(Some(folder)).try_collect().await.map_err(self.explain(folder))
    }

    pub async fn size_of_all(&self, import: Uuid) -> Result<u64, StoreError> {
        Ok(self.list(&self.folder(import)).await?.iter().map(|file| file.size).sum())
    }

    pub async fn remove_except(&self, import: Uuid, keep: &[&str]) -> Result<(), StoreError> {
        for file in self.list(&self.folder(import)).await? {
            if !keep.iter().any(|name| file.location == self.key(import, name)) {
                unless_missing(self.s3.delete(&file.location).await.map_err(self.explain(&file.location)))?;
            }
        }
        Ok(())
    }

    pub async fn imports(&self) -> Result<Vec<(Uuid, DateTime<Utc>)>, StoreError> {
        let mut imports = BTreeMap::new();
        for file in self.list(&self.prefix).await? {
            let folder = file.location.prefix_match(&self.prefix).and_then(|mut parts| parts.next());
            if let Some(import) = folder.and_then(|folder| Uuid::parse_str(folder.as_ref()).ok()) {
                let latest = imports.entry(import).or_insert(file.last_modified);
                *latest = file.last_modified.max(*latest);
            }
        }
        Ok(imports.into_iter().collect())
    }

    pub async fn presign_put(&self, import: Uuid, name: &str, valid: Duration) -> Result<String, StoreError> {
        let key = self.key(import, name);
        Ok(self.s3.signed_url(http::Method::PUT, &key, valid).await.map_err(self.explain(&key))?.into())
    }
}
