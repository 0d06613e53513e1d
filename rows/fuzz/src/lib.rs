//! What the fuzz targets share.

use std::collections::BTreeMap;
use std::io::Write;

use chrono::NaiveDate;
use rowlift_rows::convert::Conventions;
use rowlift_rows::source::{self, ReadOptions, Record};
use rowlift_rows::{infer, rejects_file};

pub fn conventions() -> Conventions {
    let today = NaiveDate::from_ymd_opt(2026, 6, 1).unwrap();
    Conventions { timezone: chrono_tz::Europe::Berlin, ..Conventions::on(today) }
}

/// Reads the file to its end, and then again to find its types, which tries every cell as every kind.
pub fn read(bytes: &[u8], options: ReadOptions) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let options = ReadOptions { max_bytes: 1 << 20, ..options };
    let open = || source::open(file.path(), &options, &|header| header.len() == 1);
    let Ok(mut source) = open().inspect_err(|error| drop(error.to_string())) else { return };
    let mut record = Record::default();
    while let Ok(true) = source.read(&mut record) {
        assert_eq!(rejects_file::cells_of(&record, &BTreeMap::new(), &[0].into()).len(), record.len());
    }
    for column in infer::columns(&mut open().unwrap(), &conventions()).unwrap_or_default() {
        assert!((1..=63).contains(&column.name.len()));
    }
}
