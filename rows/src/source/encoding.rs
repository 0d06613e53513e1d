//! The encoding of a file without a byte order mark: the one that the user names, or chardetng's guess.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

use super::ReadError;

/// The detector is slow, and more changes nothing.
const DETECTOR_BYTES: usize = 64 << 10;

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
    // A character of several bytes may hold digits, and any byte from `@` on.
    let words = sample.split(|byte| *byte < b'@' && !byte.is_ascii_digit()).filter(|word| tells_a_language(word));
    let telling: Vec<u8> = words.flat_map(|word| b" ".iter().chain(word)).copied().take(DETECTOR_BYTES).collect();
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&telling, false);
    detector.guess(None, Utf8Detection::Deny)
}

/// The detector is made for prose, and would take the signs in `£50k`, `Ø12` and `3 µm` for letters of another code page.
fn tells_a_language(word: &[u8]) -> bool {
    const MICRO: u8 = 0xb5;
    let is_sign = match word[word.iter().take_while(|byte| byte.is_ascii_digit()).count()..] {
        [sign] | [_, sign] | [sign, b'0'..=b'9', ..] if matches!(sign, 0xa0..=0xbf | 0xd8 | 0xf8) => true,
        [first, ..] => first == MICRO,
        [] => false,
    };
    word.iter().filter(|byte| !byte.is_ascii()).count() > usize::from(is_sign)
}

/// For the detector one bad byte rules UTF-8 out, which would garble every row. It must reject only its own.
fn is_mostly_utf8(sample: &[u8]) -> bool {
    let wide_chars = |valid: &str| valid.bytes().filter(|byte| *byte >= 0xc0).count();
    let (good, bad) = sample.utf8_chunks().fold((0, 0), |(good, bad), chunk| {
        (good + wide_chars(chunk.valid()), bad + usize::from(!chunk.invalid().is_empty()))
    });
    good >= bad
}
