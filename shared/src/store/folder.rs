//! The store in a folder. It uses the file system directly, because object_store cannot make files private.

use std::{
    fs::{self, DirBuilder, File, Metadata},
    ops::Range,
    os::unix::fs::{DirBuilderExt, FileExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::{
    LocalFile, Staged, StoreError, blocking,
    error::{At, unless_missing},
    local::uncache,
};

#[derive(Clone)]
pub struct Folder {
    root: PathBuf,
}

impl Folder {
    pub fn new(root: &str) -> Result<Folder> {
        let root = std::path::absolute(root).with_context(|| format!("ROWLIFT_FILES={root:?} names no folder"))?;
        Ok(Folder { root: root.components().collect() })
    }

    pub fn label(&self) -> String {
        format!("{}:{}", whoami::hostname().unwrap_or_default(), self.root.display())
    }

    pub fn of(&self, import: Uuid) -> PathBuf {
        self.root.join(import.to_string())
    }

    pub fn stage(&self, import: Uuid) -> Result<Staged, StoreError> {
        let folder = self.of(import);
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).at(&folder)?;
        Ok(Staged::new_in(&folder)?.with_write_back())
    }

    pub async fn keep(&self, staged: Staged, import: Uuid, name: &str) -> Result<(), StoreError> {
        let path = self.of(import).join(name);
        blocking(move || {
            staged.persist(&path)?;
            // The file's name is in the import's folder, and that folder's name is in the root.
            path.ancestors().skip(1).take(2).try_for_each(|folder| File::open(folder)?.sync_all()).at(&path)
        })
        .await
    }

    pub async fn range(&self, import: Uuid, name: &str, range: Range<u64>) -> Result<Bytes, StoreError> {
        let path = self.of(import).join(name);
        blocking(move || {
            let mut bytes = vec![0; (range.end - range.start) as usize];
            let file = File::open(&path).at(&path)?;
            file.read_exact_at(&mut bytes, range.start).at(&path)?;
            uncache(&file, range);
            Ok(bytes.into())
        })
        .await
    }

    pub async fn local(&self, import: Uuid, name: &str) -> Result<LocalFile, StoreError> {
        self.size(import, name).await?;
        let path = self.of(import).join(name);
        Ok(LocalFile { name: path.display().to_string(), path, _download: None })
    }

    pub async fn size(&self, import: Uuid, name: &str) -> Result<u64, StoreError> {
        let path = self.of(import).join(name);
        Ok(tokio::fs::metadata(&path).await.at(&path)?.len())
    }

    pub async fn size_of_all(&self, import: Uuid) -> Result<u64, StoreError> {
        let folder = self.of(import);
        blocking(move || Ok(entries(&folder)?.iter().map(|(_, file)| file.len()).sum())).await
    }

    pub async fn remove_except(&self, import: Uuid, keep: &[&str]) -> Result<(), StoreError> {
        let folder = self.of(import);
        for (name, _) in blocking(move || entries(&folder)).await? {
            if !keep.contains(&name.as_str()) {
                let path = self.of(import).join(name);
                unless_missing(tokio::fs::remove_file(&path).await.at(&path))?;
            }
        }
        Ok(())
    }

    pub async fn remove_all(&self, import: Uuid) -> Result<(), StoreError> {
        let folder = self.of(import);
        unless_missing(tokio::fs::remove_dir_all(&folder).await.at(&folder))
    }

    pub async fn imports(&self) -> Result<Vec<(Uuid, DateTime<Utc>)>, StoreError> {
        let root = self.root.clone();
        blocking(move || {
            let mut imports = Vec::new();
            for (name, folder) in entries(&root)? {
                let Some(import) = Uuid::parse_str(&name).ok().filter(|_| folder.is_dir()) else { continue };
                let path = root.join(name);
                let times = entries(&path)?.into_iter().filter_map(|(_, file)| file.modified().ok());
                imports.push((import, times.fold(folder.modified().at(&path)?, Ord::max).into()));
            }
            Ok(imports)
        })
        .await
    }
}

/// Leaves out what another process removes meanwhile.
fn entries(folder: &Path) -> Result<Vec<(String, Metadata)>, StoreError> {
    let describe = |entry: fs::DirEntry| Some((entry.file_name().into_string().ok()?, entry.metadata().ok()?));
    unless_missing(fs::read_dir(folder).map(|entries| entries.flatten().filter_map(describe).collect()).at(folder))
}
