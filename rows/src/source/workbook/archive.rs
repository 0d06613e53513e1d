//! The zip archive around xlsx and ods, and the checks that come before anything in it is parsed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use zip::ZipArchive;

use super::{Book, damaged, ods, xlsx};
use crate::source::{MAX_RATIO, MAX_ROW_BYTES, ReadError};

/// Sheets pack to about a tenth. A part that packs better than this gets a closer look.
const USUAL_RATIO: u64 = 40;

/// From this size on, a part that packs better than [`MAX_RATIO`] is refused.
const GREAT_SIZE: u64 = 48 << 20;

/// A reader with a place of its own in a file that it shares with others.
#[derive(Clone)]
pub struct Handle {
    file: Arc<File>,
    at: u64,
}

impl Read for Handle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.seek(SeekFrom::Start(self.at))?;
        self.file.read(buffer).inspect(|count| self.at += *count as u64)
    }
}

impl Seek for Handle {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(SeekFrom::Start(self.at))?;
        self.file.seek(to).inspect(|at| self.at = *at)
    }
}

pub fn open(file: File, limit: u64) -> Result<Box<dyn Book>, ReadError> {
    let handle = Handle { file: Arc::new(file), at: 0 };
    let mut zip = ZipArchive::new(handle.clone()).map_err(damaged)?;
    let has = |part: &str| zip.index_for_name(part).is_some();
    let other = [("word/document.xml", "a Word document"), ("ppt/presentation.xml", "a PowerPoint presentation")];
    if let Some((_, what)) = other.into_iter().find(|(part, _)| has(part)) {
        return Err(ReadError::NotATable(what.to_owned()));
    }
    let is_ods =
        match (has("xl/workbook.bin"), has("content.xml"), has("[Content_Types].xml") || has("xl/workbook.xml")) {
            (true, ..) => return Err(ReadError::Unsupported("a binary workbook (xlsb); save it as xlsx or CSV")),
            (_, false, false) => {
                return Err(ReadError::Unsupported("a zip archive; unpack it and import the file inside"));
            }
            (_, is_ods, _) => is_ods,
        };
    check_sizes(&mut zip, limit)?;
    Ok(if is_ods { Box::new(ods::Ods::open(zip)?) } else { Box::new(xlsx::Xlsx::open(handle, zip)?) })
}

/// Of a small part, or nothing if it cannot be read.
pub fn start_of(zip: &mut ZipArchive<Handle>, part: &str) -> String {
    zip.by_name(part).ok().and_then(|part| io::read_to_string(part.take(1 << 20)).ok()).unwrap_or_default()
}

/// The zip crate stops a part at the size that it declares, so the declared sizes can be trusted.
fn check_sizes(zip: &mut ZipArchive<Handle>, limit: u64) -> Result<(), ReadError> {
    let mut unpacked: u64 = 0;
    let mut suspects = Vec::new();
    for index in 0..zip.len() {
        let part = zip.by_index_raw(index).map_err(damaged)?;
        let ratio = part.size() / part.compressed_size().max(1);
        unpacked = unpacked.saturating_add(part.size());
        if part.size() > MAX_ROW_BYTES as u64 && ratio > USUAL_RATIO {
            suspects.push((index, part.size() > GREAT_SIZE && ratio > MAX_RATIO));
        }
    }
    if unpacked > limit {
        return Err(ReadError::TooLarge { limit });
    }
    for (index, is_bloated) in suspects {
        check_cells(zip.by_index(index).map_err(damaged)?.take(if is_bloated { GREAT_SIZE } else { u64::MAX }))?;
        if is_bloated {
            return Err(ReadError::Bloated);
        }
    }
    Ok(())
}

/// The XML parser holds each text whole, however long, so an endless one has to be found before it.
fn check_cells(part: impl Read) -> Result<(), ReadError> {
    let mut part = BufReader::with_capacity(64 << 10, part);
    let mut since_tag = 0;
    loop {
        let block = part.fill_buf().map_err(damaged)?;
        let length = block.len();
        since_tag = memchr::memrchr(b'<', block).map_or(since_tag + length, |tag| length - tag);
        match length {
            0 => return Ok(()),
            _ if since_tag > MAX_ROW_BYTES => return Err(ReadError::CellTooLarge),
            _ => part.consume(length),
        }
    }
}
