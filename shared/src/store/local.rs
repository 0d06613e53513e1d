//! Files on this machine's disk, on their way into the store or out of it.

use std::{
    fs::{self, File},
    io::{self, BufReader, BufWriter, Write},
    ops::Range,
    path::{Path, PathBuf},
    sync::mpsc::{SyncSender, sync_channel},
    thread::{self, JoinHandle},
};

use rowlift_rows::WRITE_BYTES;
use tempfile::TempPath;
use tokio::io::{AsyncRead, AsyncReadExt};
use xxhash_rust::xxh3::Xxh3;

use super::{Fingerprint, StoreError, error::At};

/// Small enough to stay in the processor's cache between reading and writing.
const BLOCK: usize = 256 << 10;

/// Write-back starts after this many bytes, so that the final sync has little left to do.
const WRITE_BACK_EVERY: usize = 8 << 20;

/// A private file that is being written. It is removed when dropped.
pub struct Staged {
    pub(super) file: BufWriter<File>,
    /// For messages: the file, or the folder of one without a name.
    path: PathBuf,
    name: Option<TempPath>,
    /// Stands after `name`, so that it is dropped when the file has gone.
    folder: Option<RemoveIfEmpty>,
    /// The bytes written since write-back last started, for a file that is to be durable where it is.
    unsynced: Option<usize>,
    write_back: Option<WriteBack>,
}

/// A file in `TMPDIR` without a name. It may hold secrets, and no clean-up on another machine would find it, so it
/// must go when the process does.
pub(super) fn unnamed_file() -> Result<File, StoreError> {
    tempfile::tempfile().at(&std::env::temp_dir())
}

impl Staged {
    pub(super) fn new_in(folder: &Path) -> Result<Staged, StoreError> {
        let (file, name) = tempfile::Builder::new().prefix(".staged-").tempfile_in(folder).at(folder)?.into_parts();
        Ok(Staged::of(file, name.to_path_buf(), Some(name)))
    }

    pub(super) fn unnamed() -> Result<Staged, StoreError> {
        Ok(Staged::of(unnamed_file()?, std::env::temp_dir(), None))
    }

    fn of(file: File, path: PathBuf, name: Option<TempPath>) -> Staged {
        let file = BufWriter::with_capacity(WRITE_BYTES, file);
        Staged { file, path, name, folder: None, unsynced: None, write_back: None }
    }

    /// Has the disk write while the file is being filled.
    pub(super) fn with_write_back(self) -> Staged {
        Staged { unsynced: Some(0), ..self }
    }

    pub(super) fn take_empty_folder_along(&mut self) {
        self.folder = self.path.parent().map(|folder| RemoveIfEmpty(folder.to_owned()));
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// For reading what has been flushed, at given offsets.
    pub fn reader(&self) -> Result<File, StoreError> {
        self.file.get_ref().try_clone().at(&self.path)
    }

    /// Copies a stream. Each block is written by the thread that read it, as handing it to another core takes longer.
    pub(crate) async fn fill(
        &mut self,
        mut from: impl AsyncRead + Unpin,
        limit: u64,
    ) -> Result<Fingerprint, StoreError> {
        let (mut hasher, mut block, mut bytes) = (Box::new(Xxh3::new()), Vec::with_capacity(BLOCK), 0);
        loop {
            let count = from.read_buf(&mut block).await.map_err(StoreError::Unreadable)?;
            bytes += count as u64;
            if bytes > limit {
                return Err(StoreError::TooLarge { limit });
            }
            if count == 0 || block.len() >= BLOCK {
                hasher.update(&block);
                tokio::task::block_in_place(|| self.write_all(&block)).at(&self.path)?;
                block.clear();
                // A stream that is always ready must not keep a signal waiting.
                tokio::task::yield_now().await;
            }
            if count == 0 {
                return Ok(Fingerprint { bytes, checksum: hasher.digest() });
            }
        }
    }

    /// Syncs the file and renames it. Blocks.
    pub(super) fn persist(mut self, to: &Path) -> Result<(), StoreError> {
        self.file.flush().at(to)?;
        self.write_back.take().map_or(Ok(()), WriteBack::finish).at(to)?;
        self.file.get_ref().sync_data().at(to)?;
        let name = self.name.take().expect("a folder stages files with names");
        name.persist(to).map_err(|refusal| refusal.error).at(to)
    }
}

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsynced >= Some(WRITE_BACK_EVERY) {
            self.unsynced = Some(0);
            match &self.write_back {
                Some(write_back) => write_back.nudge(),
                None => self.write_back = Some(WriteBack::start(self.file.get_ref().try_clone()?)),
            }
        }
        let count = self.file.write(&bytes[..bytes.len().min(WRITE_BYTES)])?;
        self.unsynced = self.unsynced.map(|unsynced| unsynced + count);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// A thread that syncs a file whenever it is nudged.
struct WriteBack {
    nudges: SyncSender<()>,
    thread: JoinHandle<io::Result<()>>,
}

impl WriteBack {
    fn start(file: File) -> WriteBack {
        let (nudges, nudged) = sync_channel(1);
        let thread = thread::spawn(move || std::iter::once(()).chain(nudged).try_for_each(|()| file.sync_data()));
        WriteBack { nudges, thread }
    }

    fn nudge(&self) {
        // A nudge that is already waiting serves as well.
        let _ = self.nudges.try_send(());
    }

    /// The kernel reports a failed write only once, so the thread's result must be heard.
    fn finish(self) -> io::Result<()> {
        drop(self.nudges);
        self.thread.join().expect("syncing does not panic")
    }
}

struct RemoveIfEmpty(PathBuf);

impl Drop for RemoveIfEmpty {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.0);
    }
}

/// Gives up the memory that caches these bytes, so that the next file, or the database, can have it.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(super) fn uncache(file: &File, bytes: Range<u64>) {
    #[cfg(target_os = "linux")]
    if !bytes.is_empty() {
        let advice = nix::fcntl::PosixFadviseAdvice::POSIX_FADV_DONTNEED;
        // It is only advice.
        let _ = nix::fcntl::posix_fadvise(file, bytes.start as _, (bytes.end - bytes.start) as _, advice);
    }
}

/// A stored file that can be opened by its path for as long as this lives.
pub struct LocalFile {
    pub(super) path: PathBuf,
    /// What messages call it.
    pub(super) name: String,
    pub(super) _download: Option<File>,
}

impl LocalFile {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Says that this much of the file, from its start, will not be read again soon.
    pub fn uncache(&self, fraction: f64) {
        if let Ok((size, file)) = File::open(&self.path).and_then(|file| Ok((file.metadata()?.len(), file))) {
            uncache(&file, 0..(size as f64 * fraction) as u64);
        }
    }

    /// Reads the whole file. Blocks.
    pub fn fingerprint(&self) -> Result<Fingerprint, StoreError> {
        let mut file = BufReader::with_capacity(BLOCK, File::open(&self.path).at(&self.path)?);
        let mut hasher = Xxh3::new();
        let bytes = io::copy(&mut file, &mut hasher).at(&self.path)?;
        Ok(Fingerprint { bytes, checksum: hasher.digest() })
    }

    /// Reads the whole file. Blocks.
    pub fn verify(&self, expected: Fingerprint) -> Result<Fingerprint, StoreError> {
        match self.fingerprint()? {
            found if found == expected || Fingerprint::unread(found.bytes) == expected => Ok(found),
            found if found.bytes < expected.bytes => Err(StoreError::short(self.name.clone())),
            _ => Err(StoreError::Damaged { file: self.name.clone(), how: "its checksum has changed" }),
        }
    }
}
