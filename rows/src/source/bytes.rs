//! A file's bytes, unpacked if they are gzipped, up to the size limit.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use super::{MAX_RATIO, ReadError};

/// Enough for the signature of any format.
const HEAD_BYTES: usize = 8 << 10;
/// Past the limit of a row, so that a file of one endless row is refused for that.
const MEASURE_FROM: u64 = 20 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Text,
    Zip,
    /// The container of the older Office formats, and of workbooks with a password.
    Compound,
}

pub struct Bytes {
    file: File,
    size: u64,
    gzip: Option<MultiGzDecoder<BufReader<File>>>,
    /// The first bytes, until they are handed out.
    head: Vec<u8>,
    unpacked: u64,
    limit: u64,
}

impl Bytes {
    pub fn open(path: &Path, limit: u64) -> Result<Self, ReadError> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        if size > limit {
            return Err(ReadError::TooLarge { limit });
        }
        let mut bytes = Self { file, size, gzip: None, head: Vec::new(), unpacked: 0, limit };
        bytes.read_head()?;
        if infer::archive::is_gz(&bytes.head) {
            bytes.file.rewind()?;
            bytes.gzip = Some(MultiGzDecoder::new(BufReader::with_capacity(64 << 10, bytes.file.try_clone()?)));
            bytes.read_head()?;
        }
        Ok(bytes)
    }

    fn read_head(&mut self) -> Result<(), ReadError> {
        let mut head = Vec::new();
        self.head.clear();
        self.unpacked = 0;
        self.read(HEAD_BYTES, &mut head)?;
        self.head = head;
        Ok(())
    }

    pub fn is_gzip(&self) -> bool {
        self.gzip.is_some()
    }

    pub fn content(&self) -> Result<Content, ReadError> {
        let head = self.head.as_slice();
        // Short signatures also start ordinary headers (`BMI,age`), so they count only in what is not text anyway.
        let is_binary = head.iter().any(|byte| matches!(byte, 0..=8)) && encoding_rs::Encoding::for_bom(head).is_none();
        let first_line = head.split(|byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default();
        let what = match head {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => return Ok(Content::Zip),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => return Ok(Content::Compound),
            _ if head.starts_with(b"%PDF-") => "a PDF document".to_owned(),
            _ if head.starts_with(b"{\\rtf") => "an RTF document".to_owned(),
            _ => match infer::get(head) {
                Some(kind) if is_binary && first_line.iter().any(|byte| !matches!(byte, b' '..=b'~' | b'\t')) => {
                    format!("of the type {} ({})", kind.extension().to_uppercase(), kind.mime_type())
                }
                _ => return Ok(Content::Text),
            },
        };
        Err(ReadError::NotATable(what))
    }

    /// Appends about `count` more bytes. False if there were none.
    pub fn read(&mut self, count: usize, buffer: &mut Vec<u8>) -> Result<bool, ReadError> {
        let (before, unpacked_before) = (buffer.len(), self.unpacked);
        buffer.append(&mut self.head);
        buffer.reserve(count);
        let read = match &mut self.gzip {
            Some(gzip) => gzip.take(count as u64).read_to_end(buffer),
            None => (&self.file).take(count as u64).read_to_end(buffer),
        };
        self.unpacked += read.map_err(|error| ReadError::unpacking("gzip file", error))? as u64;
        if self.unpacked > self.limit {
            return Err(ReadError::TooLarge { limit: self.limit });
        }
        if unpacked_before < MEASURE_FROM && self.unpacked >= MEASURE_FROM {
            self.measure_if_suspect()?;
        }
        Ok(buffer.len() > before)
    }

    /// A file that packs too well may unpack without end. Unpacking alone shows that in seconds, where importing its
    /// rows up to the limit would take an hour.
    fn measure_if_suspect(&mut self) -> Result<(), ReadError> {
        let place = self.file.stream_position()?;
        if self.unpacked / place.max(1) > MAX_RATIO {
            self.file.rewind()?;
            let all = MultiGzDecoder::new(BufReader::new(&self.file)).take(self.limit.saturating_add(1));
            let size = io::copy(&mut BufReader::with_capacity(1 << 20, all), &mut io::sink());
            if size.map_err(|error| ReadError::unpacking("gzip file", error))? > self.limit {
                return Err(ReadError::TooLarge { limit: self.limit });
            }
            self.file.seek(SeekFrom::Start(place))?;
        }
        Ok(())
    }

    pub fn fraction_read(&self) -> f64 {
        (&self.file).stream_position().unwrap_or(0) as f64 / self.size.max(1) as f64
    }

    /// For formats that need to seek. Gzipped bytes go to a temporary file without a name.
    pub fn into_file(mut self) -> Result<File, ReadError> {
        if self.is_gzip() {
            let (mut unpacked, mut buffer) = (tempfile::tempfile()?, Vec::new());
            while self.read(1 << 20, &mut buffer)? {
                unpacked.write_all(&buffer)?;
                buffer.clear();
            }
            self.file = unpacked;
        }
        self.file.rewind()?;
        Ok(self.file)
    }
}
