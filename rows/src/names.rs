//! Comparing and making column names.

use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh32::xxh32;

/// PostgreSQL cuts longer names short.
pub(crate) const MAX_NAME_BYTES: usize = 63;
/// It leaves room for a hash and for underscores between the words.
const KEPT_OF_LONG_NAME: usize = 44;

/// A name without its case, spaces and punctuation: names match when their folds are equal.
///
/// A name of punctuation alone (`#`) keeps it. A fold too long for a column name ends in a hash of the whole, so that
/// every header has a possible column that it matches.
pub fn fold(name: &str) -> String {
    let mut folded: String = name.nfkc().flat_map(letters).collect();
    if folded.is_empty() {
        folded.extend(name.nfkc().filter(|c| !c.is_whitespace() && !c.is_control()));
    }
    if folded.len() > MAX_NAME_BYTES {
        let hash = format!("{:08x}", xxh32(folded.as_bytes(), 0));
        folded.truncate(folded.floor_char_boundary(KEPT_OF_LONG_NAME));
        folded += &hash;
    }
    folded
}

/// What a character adds to a fold. Greek has two small sigmas for one capital.
fn letters(c: char) -> impl Iterator<Item = char> {
    c.to_lowercase().filter(|c| c.is_alphanumeric()).map(|c| if c == 'ς' { 'σ' } else { c })
}

/// The words of a name, in lower case: `unitPrice (EUR)` has `unit`, `price` and `eur`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in name.nfkc() {
        if !c.is_alphanumeric() || (c.is_uppercase() && previous.is_lowercase()) {
            spaced.push(' ');
        }
        spaced.extend(c.to_lowercase().filter(|c| c.is_alphanumeric()));
        previous = c;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// A column name for a header, with the same fold as the header.
pub(crate) fn snake_case(header: &str) -> String {
    const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];
    let mut name = words(header).join("_");
    if name.starts_with(|c: char| c.is_ascii_digit()) {
        name.insert(0, '_');
    } else if SYSTEM_COLUMNS.contains(&name.as_str()) {
        name.push('_');
    }
    if (1..=MAX_NAME_BYTES).contains(&name.len()) {
        return name;
    }
    // The fold always fits. It gets as many of the underscores as there is room for.
    let folded = fold(header);
    let (mut name, mut rest) = (String::new(), folded.as_str());
    for word in words(header).into_iter().take(MAX_NAME_BYTES - folded.len()) {
        let Some(after) = rest.strip_prefix(&word).filter(|after| !after.is_empty()) else { break };
        name += &format!("{word}_");
        rest = after;
    }
    name + rest
}

/// The candidate that `name` most likely means: a misspelling, an abbreviation or a part of it.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const NEAR: f64 = 0.6;
    let scored = candidates.into_iter().map(|candidate| (likeness(name, candidate), candidate));
    scored.filter(|(score, _)| *score >= NEAR).min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, candidate)| candidate)
}

/// From 0 to 1.
fn likeness(a: &str, b: &str) -> f64 {
    let (folded_a, folded_b) = (fold(a), fold(b));
    let spelling = strsim::normalized_damerau_levenshtein(&folded_a, &folded_b);
    let related =
        |(short, long): (&str, &str)| abbreviates(&fold(short), &fold(long)) || words(long).contains(&fold(short));
    if [(a, b), (b, a)].into_iter().any(related) { 0.6 + 0.4 * spelling } else { spelling }
}

/// `desc` starts `description`, and `qty` is `quantity` with the vowels and more left out.
fn abbreviates(short: &str, long: &str) -> bool {
    let mut rest = long.chars();
    let contracted = short.chars().next() == long.chars().next()
        && !short.chars().skip(1).any(|c| "aeiou".contains(c))
        && short.chars().all(|c| rest.any(|other| other == c));
    short.chars().count() >= 3 && (long.starts_with(short) || contracted)
}
