//! Any text as a cell of every kind. Canonical text must convert to itself.
#![no_main]

use rowlift_rows::convert::{Column, Conventions, DecimalMark, convert_one};
use rowlift_rows::kind::Kind;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let conventions = rowlift_rows_fuzz::conventions();
    let with_point = Conventions { decimal: Some(DecimalMark::Point), ..conventions.clone() };
    let kinds = [
        Kind::Text { max_chars: Some(9), padded: true },
        Kind::Integer { min: i64::MIN, max: i64::MAX },
        Kind::Decimal { precision: None, scale: None },
        Kind::Decimal { precision: Some(8), scale: Some(3) },
        Kind::Decimal { precision: Some(2), scale: Some(-2) },
        Kind::Float { single: true },
        Kind::Float { single: false },
        Kind::Boolean,
        Kind::Date,
        Kind::Time { precision: 3 },
        Kind::Timestamp { precision: 6, zoned: true },
        Kind::Timestamp { precision: 0, zoned: false },
        Kind::Uuid,
        Kind::Json,
        Kind::Array(Box::new(Kind::Other)),
        Kind::Array(Box::new(Kind::Decimal { precision: None, scale: None })),
    ];
    for kind in kinds {
        let column = Column::new("c", 0, kind);
        match convert_one(&column, &conventions, text) {
            Ok(Some(value)) => assert_eq!(convert_one(&column, &with_point, &value), Ok(Some(value)), "{column:?}"),
            Ok(None) => {}
            Err(problem) => assert!(!problem.to_string().contains('\0')),
        }
    }
});
