//! The large example file: a product catalogue with a few bad rows.

use std::{fs::File, io::BufWriter, io::Write, path::Path};

const CATEGORIES: [&str; 5] = ["Garden", "Kitchen", "Office", "Outdoors", "Toys & Games"];
const QUALITIES: [&str; 7] = ["Folding", "Oak", "Steel", "Compact", "Woollen", "Large", "Bamboo"];
const THINGS: [&str; 11] =
    ["stool", "basket", "lantern", "tray", "shelf", "whisk", "blanket", "easel", "trowel", "crate", "kite"];

/// One row in this many is bad, and so is one in a file that has fewer.
const BAD_EVERY: u64 = 9_973;
const FIRST_BAD: u64 = 7;

pub fn write(path: &Path, rows: u64) -> std::io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    writeln!(file, "Item no,Name,Category,Price,In stock,Released,Shelf")?;
    for number in 1..=rows {
        let pick = |words: &[&'static str]| words[number as usize % words.len()];
        let mut category = pick(&CATEGORIES);
        let mut price = format!("{}.{:02}", 1 + number * 37 % 400, number * 5 % 100);
        let mut released = format!("{}-{:02}-{:02}", 2018 + number % 8, 1 + number % 12, 1 + number % 28);
        if number % BAD_EVERY == FIRST_BAD {
            match number / BAD_EVERY % 6 {
                0 | 4 => price = "tbd".into(),
                1 | 5 => category = "Toys",
                2 => released = "2024-02-30".into(),
                _ => price = "0.00".into(),
            }
        }
        let (quality, thing, stock, shelf) = (pick(&QUALITIES), pick(&THINGS), number * 13 % 500, number % 40);
        writeln!(file, "CA-{number:07},{quality} {thing},{category},{price},{stock},{released},S{shelf}")?;
    }
    file.flush()
}
