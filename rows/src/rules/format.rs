//! The `format` rule. It catches slips and misplaced cells; it does not decide whether an address exists.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Email,
    Url,
    Phone,
}

/// One part of a host name, in any script.
const LABEL: &str = r"[\pL\pN](?:[\pL\pM\pN-]*[\pL\pM\pN])?";

static EMAIL: LazyLock<Regex> = LazyLock::new(|| {
    let word = r#"[^\s\p{Cc}@.,;:<>()\[\]\\"]+"#;
    whole(&format!(r"{word}(?:\.{word})*@(?:{LABEL}\.)+\pL[\pL\pM\pN-]+"))
});

static URL: LazyLock<Regex> = LazyLock::new(|| {
    let host = format!(r"(?:{LABEL}(?:\.{LABEL})*\.?|\[[0-9a-fA-F:.]+\])");
    whole(&format!(r"(?i:https?)://(?:[^\s/?#@]+@)?{host}(?::[0-9]{{1,5}})?(?:[/?#]\S*)?"))
});

/// From 6 to 15 digits among the usual punctuation, and perhaps an extension.
static PHONE: LazyLock<Regex> =
    LazyLock::new(|| whole(r"\(?\+?(?:[\p{Zs}\p{Pd}()./]*[0-9]){6,15}\)?(?:,? *(?i:x|ext\.?|#) *[0-9]{1,6})?"));

fn whole(pattern: &str) -> Regex {
    Regex::new(&format!("^{pattern}$")).expect("the formats' patterns are valid")
}

impl Format {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Email => "an email address",
            Self::Url => "a web address that starts with http:// or https://",
            Self::Phone => "a phone number",
        }
    }

    pub fn matches(self, text: &str) -> bool {
        match self {
            Self::Email => EMAIL.is_match(text),
            Self::Url => URL.is_match(text),
            Self::Phone => PHONE.is_match(text),
        }
    }
}
