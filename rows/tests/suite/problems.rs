//! Problems, their tally, and column names.

use rowlift_rows::names::{closest, fold};
use rowlift_rows::problem::{Problem, Reject, Tally};

#[test]
fn a_problem_reads_as_a_sentence_and_can_be_stored() {
    let cell = Problem::of_cell("price", "tbd", "not a number");
    assert_eq!(cell.clone().with_detail("so").to_string(), "price: \"tbd\" is not a number (so)");
    assert_eq!(Problem::of_column("name", "required").to_string(), "name is required");
    assert_eq!(postcard::from_bytes::<Problem>(&postcard::to_stdvec(&cell).unwrap()).unwrap(), cell);
    let wild = Problem::of_cell("c", &"é\0\x1b\n".repeat(999), "odd");
    assert!(wild.value.as_ref().is_some_and(|value| value.chars().count() == 201 && !value.contains('\0')));
    assert!(wild.to_string().chars().count() < 100 && !wild.to_string().contains(char::is_control));
}

#[test]
fn the_tally_puts_the_commonest_first_and_stays_small() {
    let tally = |rows: u64| {
        let mut tally = Tally::default();
        for line in 1..=rows {
            let value = if line % 2 == 0 { "tbd".to_owned() } else { line.to_string() };
            let rare = (line == 1).then(|| Problem::of_row("rare"));
            let problems = rare.into_iter().chain([Problem::of_cell("price", &value, "wrong")]).collect();
            tally.add(&Reject { row: line, line, problems });
        }
        tally.finish()
    };
    let (groups, truncated) = tally(4);
    assert_eq!((groups[0].rows, groups[1].rows, truncated), (4, 1, false));
    assert_eq!((groups[0].values[0].value.as_deref(), &groups[0].values[0].lines[..]), (Some("tbd"), &[2, 4][..]));
    let (groups, truncated) = tally(10_000);
    assert_eq!(
        (groups[0].rows, groups[0].values[0].rows, groups[0].values.len(), truncated),
        (10_000, 5_000, 20, true)
    );
}

#[test]
fn names_match_whatever_their_case_spaces_and_punctuation() {
    for (a, b) in
        [("Unit \"Price\"", "unit_price"), ("GRÖSSE", "gro\u{308}sse"), ("ＳＫＵ（1）", "sku 1"), ("ΟΔΟΣ", "οδος")]
    {
        assert_eq!(fold(a), fold(b));
    }
    let long = "why ".repeat(30);
    for (a, b) in [("#", "%"), ("#", ""), ("名前", "住所"), (&format!("{long}a"), &format!("{long}b"))] {
        assert_ne!(fold(a), fold(b));
    }
}

#[test]
fn near_misses_are_suggested_and_strangers_are_not() {
    let columns = ["sku", "quantity", "description", "unit_price", "products", "title"];
    let guesses =
        ["Qty", "Desc.", "Price", "prodcts", "Quantiy", "Name", "x"].map(|name| closest(name, columns).unwrap_or(""));
    assert_eq!(guesses, ["quantity", "description", "unit_price", "products", "quantity", "", ""]);
}
