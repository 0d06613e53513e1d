//! The file store by itself. `s3` holds a bucket to the same promises.

use std::{fs, io::Write, os::unix::fs::PermissionsExt, time::Duration};

use rowlift_shared::store::{FileStore, StoreError};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use uuid::Uuid;

use crate::support::until;

fn in_folder() -> (TempDir, FileStore) {
    let folder = TempDir::new().unwrap();
    let store = FileStore::open(folder.path().join("files").to_str().unwrap()).unwrap();
    (folder, store)
}

pub async fn keeps_its_promises(store: &FileStore) {
    let import = Uuid::new_v4();
    // Large enough for several blocks, for write-back, and for an upload in parts.
    let content = (0..=250).collect::<Vec<u8>>().repeat(40_000);
    let size = content.len() as u64;

    let too_large = store.receive(import, "source", &content[..], size - 1).await;
    assert!(matches!(too_large, Err(StoreError::TooLarge { .. })), "{too_large:?}");
    assert_eq!(store.imports().await.unwrap(), []);

    let fingerprint = store.receive(import, "source", &content[..], size).await.unwrap();
    assert_eq!((fingerprint.bytes, store.size(import, "source").await.unwrap()), (size, size));
    assert_eq!(store.range(import, "source", 9_000_000..9_000_500).await.unwrap(), content[9_000_000..9_000_500]);
    let local = store.local(import, "source").await.unwrap();
    assert!(fs::read(local.path()).unwrap() == content);
    local.verify(fingerprint).unwrap();
    for beyond in [size - 1..size + 1, size + 5..size + 9] {
        let read = store.range(import, "source", beyond).await;
        assert!(matches!(read, Err(StoreError::Damaged { .. })), "{read:?}");
    }

    let mut staged = store.stage(import).unwrap();
    staged.write_all(b"other").unwrap();
    store.keep(staged, import, "source").await.unwrap();
    let replaced = store.local(import, "source").await.unwrap().verify(fingerprint);
    assert!(matches!(replaced, Err(StoreError::Damaged { .. })), "{replaced:?}");

    let abandoned = store.stage(import).unwrap();
    assert_eq!(store.receive(import, "empty", &b""[..], 0).await.unwrap().bytes, 0);
    assert_eq!(store.local(import, "empty").await.unwrap().fingerprint().unwrap().bytes, 0);
    store.remove_except(import, &["source"]).await.unwrap();
    assert!(!abandoned.path().is_file());
    assert!(matches!(store.range(import, "empty", 0..1).await, Err(StoreError::Missing { .. })));
    assert!(matches!(store.local(import, "empty").await, Err(StoreError::Missing { .. })));

    assert_eq!(store.imports().await.unwrap().iter().map(|(id, _)| *id).collect::<Vec<_>>(), [import]);
    assert_eq!(store.remove_all(import).await.unwrap(), 5);
    assert_eq!(store.remove_all(import).await.unwrap(), 0);
    assert_eq!(store.imports().await.unwrap(), []);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_folder_keeps_the_promises_of_a_store() {
    let (_folder, store) = in_folder();
    keeps_its_promises(&store).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn files_and_folders_are_private() {
    let ((_folder, store), import) = (in_folder(), Uuid::new_v4());
    store.receive(import, "source", &b"secret"[..], 100).await.unwrap();
    let file = store.local(import, "source").await.unwrap();
    let modes = file.path().ancestors().take(3).map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes.collect::<Vec<_>>(), [0o600, 0o700, 0o700]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_upload_that_is_given_up_leaves_nothing() {
    let (folder, store) = in_folder();
    let (mut sender, stalled) = tokio::io::duplex(16);
    sender.write_all(b"a little").await.unwrap();
    let upload = store.receive(Uuid::new_v4(), "source", tokio::io::repeat(0).take(3 << 20).chain(stalled), u64::MAX);
    assert!(tokio::time::timeout(Duration::from_millis(100), upload).await.is_err());
    until("the upload is gone", || fs::read_dir(folder.path().join("files")).unwrap().count() == 0);
}

#[test]
fn an_unknown_kind_of_store_is_refused() {
    for location in ["gs://bucket", "s3://", ""] {
        assert!(FileStore::open(location).err().unwrap().to_string().contains("ROWLIFT_FILES"), "{location}");
    }
}
