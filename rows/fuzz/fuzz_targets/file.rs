//! Any bytes as a file, under a few sets of options.
#![no_main]

use rowlift_rows::source::ReadOptions;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = match bytes.len() % 8 {
        0 => ReadOptions { strip_quotes: true, ..ReadOptions::default() },
        1 => ReadOptions { delimiter: Some('¦'), header_row: Some(2), ..ReadOptions::default() },
        2 => ReadOptions { delimiter: Some(' '), ..ReadOptions::default() },
        _ => ReadOptions::default(),
    };
    rowlift_rows_fuzz::read(bytes, options);
});
