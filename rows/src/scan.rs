//! Searches within a cell, eight bytes at a time. Cells are so short that calling `memchr` would cost more.

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// Where the first of these bytes is.
#[inline(always)]
pub fn find_near<const N: usize>(wanted: [u8; N], bytes: &[u8]) -> Option<usize> {
    find_near_or_below(wanted, 0, bytes)
}

/// The same, or the first byte that is less than `least`, which must be ASCII.
#[inline(always)]
pub fn find_near_or_below<const N: usize>(wanted: [u8; N], least: u8, bytes: &[u8]) -> Option<usize> {
    // The top bit of the first byte that is below the limit, and perhaps of some after it.
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let find = |start: usize, word: &[u8; 8]| {
        let word = u64::from_le_bytes(*word);
        let found =
            wanted.iter().fold(below(word, least), |found, &byte| found | below(word ^ (ONES * u64::from(byte)), 1));
        (found != 0).then(|| start + found.trailing_zeros() as usize / 8)
    };
    for (number, word) in bytes.as_chunks().0.iter().enumerate() {
        if let Some(at) = find(number * 8, word) {
            return Some(at);
        }
    }
    match bytes.last_chunk() {
        Some(word) => find(bytes.len() - 8, word),
        None => bytes.iter().position(|byte| *byte < least || wanted.contains(byte)),
    }
}

/// How many bytes both start with.
#[inline]
pub fn common_start(a: &[u8], b: &[u8]) -> usize {
    let mut at = 0;
    for (a, b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
        match u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b) {
            0 => at += 8,
            differences => return at + differences.trailing_zeros() as usize / 8,
        }
    }
    at + a[at..].iter().zip(&b[at..]).take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn equals_a_search_byte_by_byte(
            bytes in vec(prop_oneof![5 => any::<u8>(), 1 => select(b"\0\t\r\x0e[\\]\x89\xdc".as_slice())], 0..40),
        ) {
            let first = |test: fn(u8) -> bool| bytes.iter().position(|&byte| test(byte));
            prop_assert_eq!(find_near([b'\t', b'\\'], &bytes), first(|byte| byte == b'\t' || byte == b'\\'));
            prop_assert_eq!(find_near_or_below([b'\\'], 0x0e, &bytes), first(|byte| byte < 0x0e || byte == b'\\'));
        }

        #[test]
        fn the_common_start_ends_at_the_first_difference(start in vec(any::<u8>(), 0..40), rest in 0..20usize) {
            let [a, b] = [1, 2].map(|first| [&start, &[first][..], &vec![0; rest]].concat());
            prop_assert_eq!([common_start(&a, &b), common_start(&a, &start)], [start.len(); 2]);
        }
    }
}
