//! The zeros that a number format such as `00000` or `000-00-0000` shows before a code.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::Regex;

/// No code has more digits.
pub const MOST_DIGITS: usize = 30;

/// A format's sections, of which a number takes the first whose condition it meets.
#[derive(Clone, Default)]
pub struct Padding(Vec<Section>);

#[derive(Clone, Default)]
struct Section {
    /// The signs and the number of `[<=99999]`.
    condition: Option<(String, f64)>,
    /// Those that stand as text before the number, as in `"0"#`.
    literal_zeros: usize,
    /// What is left without the decoration.
    pattern: String,
}

impl Padding {
    pub fn of(format: &str) -> Padding {
        // A condition, locale or colour; literal text; spacing; or one character.
        static TOKEN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"\[[^\]]*\]|"[^"]*"|[\\_*].|."#).expect("the pattern is valid"));
        let (mut sections, mut section) = (Vec::new(), Section::default());
        for token in TOKEN.find_iter(format).map(|token| token.as_str()) {
            let inside = token.trim_matches(['[', ']', '"', '\\']);
            match token.as_bytes() {
                b";" => sections.push(std::mem::take(&mut section)),
                [b'[', b'<' | b'=' | b'>', ..] => {
                    let number = inside.trim_start_matches(['<', '=', '>']);
                    let signs = inside[..inside.len() - number.len()].to_owned();
                    section.condition = number.trim().parse().ok().map(|number| (signs, number));
                }
                [b'"' | b'\\', ..] if section.pattern.is_empty() && inside.bytes().all(|byte| byte == b'0') => {
                    section.literal_zeros += inside.len();
                }
                [b'[' | b'"' | b'\\' | b'_' | b'*' | b'-' | b' ' | b'(' | b')', ..] => {}
                _ => section.pattern.push_str(token),
            }
        }
        sections.push(section);
        Padding(sections)
    }

    pub fn adds_zeros(&self) -> bool {
        self.0.iter().any(|section| section.digits(0.0) > 1)
    }

    /// How many digits this whole number is shown with, or 0 if the format is not that of a code.
    pub fn digits(&self, number: f64) -> usize {
        self.0.iter().find(|section| section.takes(number)).map_or(0, |section| section.digits(number))
    }
}

impl Section {
    fn takes(&self, number: f64) -> bool {
        self.condition.as_ref().is_none_or(|(signs, bound)| match number.total_cmp(bound) {
            Ordering::Less => signs.contains('<'),
            Ordering::Equal => signs.contains('='),
            Ordering::Greater => signs.contains('>'),
        })
    }

    fn digits(&self, number: f64) -> usize {
        let is_code = !self.pattern.is_empty() && self.pattern.bytes().all(|byte| b"0#".contains(&byte));
        let own = (number.abs() as u64).checked_ilog10().unwrap_or(0) as usize + 1;
        let digits = self.literal_zeros + own.max(self.pattern.trim_start_matches('#').len());
        if is_code && digits <= MOST_DIGITS { digits } else { 0 }
    }
}
