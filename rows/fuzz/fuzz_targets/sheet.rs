//! Any bytes as a sheet's XML, in a sound archive: the fuzzer would not get past a zip file's checksums.
#![no_main]

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

const BOOKS: [(&[u8], &str); 2] = [
    (include_bytes!("../../tests/suite/fixtures/stock.ods"), "content.xml"),
    (include_bytes!("../../tests/suite/fixtures/stock.xlsx"), "xl/worksheets/sheet3.xml"),
];

libfuzzer_sys::fuzz_target!(|xml: &[u8]| {
    let (book, sheet) = BOOKS[usize::from(xml.windows(9).any(|word| word == b"sheetData"))];
    let (mut old, mut new) = (ZipArchive::new(Cursor::new(book)).unwrap(), ZipWriter::new(Cursor::new(Vec::new())));
    for index in (0..old.len()).filter(|index| Some(*index) != old.index_for_name(sheet)).collect::<Vec<_>>() {
        new.raw_copy_file(old.by_index_raw(index).unwrap()).unwrap();
    }
    new.start_file(sheet, SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored)).unwrap();
    new.write_all(xml).unwrap();
    rowlift_rows_fuzz::read(&new.finish().unwrap().into_inner(), Default::default());
});
