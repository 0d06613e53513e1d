//! Takes a number apart as people write it: `1,250.00`, `1 250,5 €`, `(12.50)`, `64.50-`, `1.5E+3`.

use super::DecimalMark;
use super::exact::Exact;
use crate::problem::Flaw;
use crate::source::Held;

/// More than any `double precision` needs; it keeps `1E999999999` from being written out.
const MAX_EXPONENT: u32 = 1_000;
const MINUS_SIGNS: [char; 4] = ['-', '\u{2212}', '\u{2013}', '\u{2012}'];
const GROUP_SEPARATORS: [char; 8] = [',', '.', ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// Each currency's spellings. The first one names it in messages.
const CURRENCIES: &str = "$ US$ USD|€ EUR|£ GBP|¥ ￥ JPY 円|CNY RMB CN¥ 元|CHF Fr. SFr.|₹ INR Rs Rs.|R$ BRL|CAD C$ CA$|\
    AUD A$ AU$|NZD NZ$|HKD HK$|SGD S$|MXN MX$|kr kr.|SEK|NOK|DKK|ISK|zł PLN|Kč CZK|Ft HUF|lei RON|₽ RUB|₴ UAH|₺ TRY TL|\
    ₩ KRW|₪ ILS|₫ VND|฿ THB|₱ PHP|₦ NGN|Rp IDR|RM MYR|ZAR|AED|SAR|EGP|KES|ARS|CLP|COP|TWD NT$";

#[derive(Debug, PartialEq)]
pub struct Written<'a> {
    pub negative: bool,
    /// The digits before the mark, with any separators between their groups.
    pub whole: &'a str,
    pub fraction: &'a str,
    pub exponent: Option<i32>,
    pub mark: Mark,
    pub currency: Option<&'static str>,
}

/// What a number shows of its column's decimal mark.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    None,
    /// It can only be read with this decimal mark.
    Decimal(DecimalMark),
    /// This mark stands before `fraction`, which may just as well be a group of thousands.
    Either(DecimalMark),
}

impl Written<'_> {
    pub(super) fn has_fraction(&self) -> bool {
        self.exponent.is_none() && self.fraction.bytes().any(|digit| digit != b'0')
    }

    /// Whether the zeros at the end of this whole number stand where other digits once were.
    pub(super) fn lost_digits(&self, held: Held, number: &Exact) -> bool {
        let (length, significant) = (number.whole_digits(), number.significant().len());
        match held {
            // A spreadsheet keeps 15 digits of what is typed into it.
            Held::SheetNumber => length > 15 && significant >= 12,
            Held::Number => false,
            // It shows an exponent from 12 digits on, or where a cell's format asks for one: 1.23E+08.
            _ => {
                let added = self.exponent.map_or(0, |exponent| i64::from(exponent) - self.fraction.len() as i64);
                (added > 0 && length >= 12) || (added >= 3 && significant >= 3)
            }
        }
    }
}

/// The value of digits that are canonical as they stand, and too few to have been cut short by a spreadsheet.
#[inline]
pub(super) fn plain_integer(text: &str) -> Option<i64> {
    let digits = text.as_bytes();
    if !matches!(digits, [b'0'] | [b'1'..=b'9', ..]) || digits.len() > 15 {
        return None;
    }
    digits.iter().try_fold(0, |n, digit| digit.is_ascii_digit().then(|| n * 10 + i64::from(digit - b'0')))
}

/// It is as the column prints it, and has one reading: three decimals could be a group of thousands.
#[inline]
pub(super) fn is_plain_decimal(text: &str, precision: u32, scale: i32) -> bool {
    let (Ok(decimals @ (1 | 2 | 4..)), bytes) = (usize::try_from(scale), text.as_bytes()) else { return false };
    let Some(point) = bytes.len().checked_sub(decimals + 1) else { return false };
    matches!(bytes, [b'0', b'.', ..] | [b'1'..=b'9', ..])
        && bytes[point] == b'.'
        && point + decimals <= precision as usize
        && bytes.iter().filter(|byte| !byte.is_ascii_digit()).count() == 1
}

pub fn parse(text: &str) -> Option<Written<'_>> {
    let bytes = text.as_bytes();
    let Some(first) = bytes.iter().position(u8::is_ascii_digit) else { return parse_dash(text) };
    let end = bytes.iter().rposition(u8::is_ascii_digit)? + 1;
    let start = match bytes[..first] {
        // The dot of `Fr.5` ends a word; that of `$.5` is a decimal mark.
        [.., letter, b'.'] if letter.is_ascii_alphabetic() => first,
        [.., b'.' | b','] => first - 1,
        _ => first,
    };
    let mut written = parse_digits(&text[start..end])?;
    if end - start < text.len() {
        (written.negative, written.currency) = parse_affixes(&text[..start], &text[end..])?;
    }
    Some(written)
}

/// A spreadsheet's accounting format shows zero as `$ -`. A dash without a currency may as well be a blank.
fn parse_dash(text: &str) -> Option<Written<'static>> {
    let name = text.strip_suffix(MINUS_SIGNS).or(text.strip_prefix(MINUS_SIGNS))?.trim();
    // Letters alone may be the start of a code.
    let currency = currency(name).filter(|_| text.len() > name.len() + 1 || !name.contains(char::is_alphabetic))?;
    Some(Written { currency: Some(currency), ..parse_digits("0")? })
}

#[cold]
pub(super) fn refusal(text: &str) -> Flaw {
    match text.strip_suffix('%').and_then(|number| parse(number.trim_end())) {
        Some(_) => Flaw::new("a percentage; write it as a plain number, such as 0.15 or 15"),
        None => Flaw::new("not a number"),
    }
}

fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn parse_digits(text: &str) -> Option<Written<'_>> {
    let plain =
        Written { negative: false, whole: text, fraction: "", exponent: None, mark: Mark::None, currency: None };
    let Some(last) = text.bytes().rposition(|byte| !byte.is_ascii_digit()) else { return Some(plain) };
    let (separator, mark) = match text.as_bytes()[last] {
        b'.' => ('.', DecimalMark::Point),
        b',' => (',', DecimalMark::Comma),
        b'e' | b'E' | b'+' | b'-' => return parse_scientific(text),
        _ => return group_separator(text).map(|_| plain),
    };
    let (whole, fraction) = (&text[..last], &text[last + 1..]);
    if all_digits(whole) {
        let may_be_thousands = fraction.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0');
        let mark = if may_be_thousands { Mark::Either(mark) } else { Mark::Decimal(mark) };
        Some(Written { whole, fraction, mark, ..plain })
    } else if whole.contains(separator) {
        group_separator(text).map(|_| Written { mark: Mark::Decimal(mark.other()), ..plain })
    } else {
        group_separator(whole).map(|_| Written { whole, fraction, mark: Mark::Decimal(mark), ..plain })
    }
}

fn parse_scientific(text: &str) -> Option<Written<'_>> {
    let (mantissa, exponent) = text.split_once(['e', 'E'])?;
    let exponent = exponent.parse::<i32>().ok().filter(|exponent| exponent.unsigned_abs() <= MAX_EXPONENT)?;
    let written = parse_digits(mantissa).filter(|written| all_digits(written.whole))?;
    let mark = if let Mark::Either(mark) = written.mark { Mark::Decimal(mark) } else { written.mark };
    Some(Written { exponent: Some(exponent), mark, ..written })
}

/// The separator of well-formed groups: threes, or India's twos before a last three.
fn group_separator(text: &str) -> Option<char> {
    let separator = text.chars().find(|c| !c.is_ascii_digit()).filter(|c| GROUP_SEPARATORS.contains(c))?;
    let (leading, last) = text.rsplit_once(separator)?;
    let in_groups_of = |size| {
        let fits = |(index, group): (usize, &str)| {
            all_digits(group) && if index == 0 { (1..=size).contains(&group.len()) } else { group.len() == size }
        };
        leading.split(separator).enumerate().all(fits)
    };
    let grouped = in_groups_of(3) || (separator == ',' && in_groups_of(2));
    (grouped && last.len() == 3 && all_digits(last) && !text.starts_with('0')).then_some(separator)
}

/// Whether what stands around the digits makes them negative, and the currency that it names.
fn parse_affixes(before: &str, after: &str) -> Option<(bool, Option<&'static str>)> {
    // `5,-` and `5.–` are five and no cents, not minus five.
    let after = match after.strip_prefix(['.', ',']) {
        Some(rest) if rest.starts_with(MINUS_SIGNS) => rest.trim_start_matches(MINUS_SIGNS),
        _ => after.strip_prefix('.').unwrap_or(after),
    };
    let signs = |c: char| MINUS_SIGNS.contains(&c) || matches!(c, '+' | '(' | ')');
    let negative = {
        let (mut leading, mut trailing) = (before.chars().filter(|c| signs(*c)), after.chars().filter(|c| signs(*c)));
        match (leading.next(), trailing.next(), leading.next().or(trailing.next())) {
            (None | Some('+'), None, None) => false,
            (Some('('), Some(')'), None) => true,
            (Some(sign), None, None) | (None, Some(sign), None) if MINUS_SIGNS.contains(&sign) => true,
            _ => return None,
        }
    };
    let filler = |c: char| signs(c) || c.is_whitespace();
    match (before.trim_matches(filler), after.trim_matches(filler)) {
        ("", "") => Some((negative, None)),
        (name, "") | ("", name) => currency(name).map(|currency| (negative, Some(currency))),
        _ => None,
    }
}

fn currency(name: &str) -> Option<&'static str> {
    let mut currencies = CURRENCIES.split('|').map(|spellings| spellings.split(' '));
    currencies.find(|spellings| spellings.clone().any(|spelling| spelling.eq_ignore_ascii_case(name)))?.next()
}
