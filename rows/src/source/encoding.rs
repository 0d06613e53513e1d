//! The encoding of a file without a byte order mark: the one that the user names, or chardetng's guess.

use std::collections::HashSet;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

use super::ReadError;

/// The detector is slow, and more changes nothing.
const DETECTOR_BYTES: usize = 64 << 10;
const POUND_SIGN: u8 = 0xa3;

pub fn named(name: &str) -> Result<&'static Encoding, ReadError> {
    // Python's names differ from the web's by their hyphens: latin-1, utf-16-le, utf-8-sig.
    let name_of_the_web = name.to_lowercase().replace("-sig", "").replace("latin-", "latin").replace("16-", "16");
    Encoding::for_label_no_replacement(name_of_the_web.as_bytes())
        .ok_or_else(|| ReadError::UnknownEncoding(name.into()))
}

pub fn guess(sample: &[u8]) -> &'static Encoding {
    if is_mostly_utf8(sample) {
        return UTF_8;
    }
    let lines = sample.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')).filter(|line| !line.is_ascii());
    let mut telling: Vec<u8> = lines.flatten().copied().take(DETECTOR_BYTES).collect();
    // The detector takes a column of £ prices for Polish, where that byte is Ł.
    for at in 0..telling.len().saturating_sub(2) {
        if matches!(telling[at..], [before, POUND_SIGN, b'0'..=b'9', ..] if before.is_ascii()) {
            telling[at + 1] = b'$';
        }
    }
    // One or two different letters fit almost any code page. A Western domain as a hint makes it the commonest.
    let letters: HashSet<_> = telling.iter().filter(|byte| !byte.is_ascii()).collect();
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&telling, false);
    detector.guess((letters.len() <= 2).then_some(b"uk"), Utf8Detection::Deny)
}

/// For the detector one bad byte rules UTF-8 out, which would garble every row. It must reject only its own.
fn is_mostly_utf8(sample: &[u8]) -> bool {
    let wide_chars = |valid: &str| valid.bytes().filter(|byte| *byte >= 0xc0).count();
    let (good, bad) = sample.utf8_chunks().fold((0, 0), |(good, bad), chunk| {
        (good + wide_chars(chunk.valid()), bad + usize::from(!chunk.invalid().is_empty()))
    });
    good >= bad
}
