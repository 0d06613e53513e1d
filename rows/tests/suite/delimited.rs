//! CSV and its relatives.

use rowlift_rows::source::ReadOptions;

use crate::support::{TEXT, assert_says, gzip, open, open_with, records, refusal, table, values, zip};

#[test]
fn the_separator_is_found_with_or_without_known_names() {
    for known in [&["name", "price"][..], &[]] {
        assert_eq!(
            table(open("name;price\nLee, Ann;1,5\nBo, Cy;2,5", known)),
            ["name|price", "2:Lee, Ann|1,5", "3:Bo, Cy|2,5"]
        );
        assert_eq!(table(open("name,price\na;b;c,1", known)), ["name|price", "2:a;b;c|1"]);
        assert_eq!(table(open("\"name\"|\"price\"\ra|1", known)), ["name|price", "2:a|1"]);
        assert_eq!(table(open("name\nAnn Lee\nLee, Bo\nCy", known)), ["name", "2:Ann Lee", "3:Lee, Bo", "4:Cy"]);
    }
    assert_eq!(table(open("name~price\na,b~1", &["name", "price"])), ["name|price", "2:a,b|1"]);
    assert_eq!(table(open("[Name],[BMI]\na,1", &[])), ["[Name]|[BMI]", "2:a|1"]);
}

#[test]
fn titles_and_empty_rows_are_not_rows_but_are_counted() {
    let file = "Stock report, March\nSKU:;all\n\nSKU;Quantity;Note;\nA;1;x;\n;;;\n \nB;2;y;\n";
    for known in [&["sku", "quantity"][..], &["sku"], &[]] {
        assert_eq!(table(open(file, known)), ["SKU|Quantity|Note|", "5:A|1|x|", "8:B|2|y|"], "{known:?}");
    }
    assert_eq!(table(open(",a,b\n0,x,y\n1,x,y", &[]))[0], "|a|b");
    assert_eq!(table(open("a,b,\n1,2,x\n3,4,y", &[]))[0], "a|b|");
}

#[test]
fn no_table_is_lost_as_titles_above_a_row_with_more_known_names() {
    let known = ["sku", "name", "price", "label"];
    let opened = |file: &str, header_row| open_with(file, &ReadOptions { header_row, ..Default::default() }, &known);
    let apart = format!("sku,name\n{}\nsku,name,price\nC,c,3", "A,a\n".repeat(2));
    for file in ["sku,name\nA,a\nsku,name,price\nC,c,3", "name,Text,Art\nage,Age,int\nlabel,Name,text", &apart] {
        assert_says(&opened(file, None).err().unwrap().to_string(), &["row 1 and row", "--header-row 1"]);
        assert_eq!(records(&mut opened(file, Some(1)).unwrap())[0].row, 2);
    }
    for titles in [
        "Name:,Ann\nDate:,today\n",
        "Name,Price\nAcme,net\n\n",
        "Name,Acme,Price,net\nBy,Bo\nTo,Cy\n\n",
        "Name,Ann,Price,5\nBy,Bo\n",
        "Item,What,Price\ncode,text,EUR\n",
        "name,price,\n",
    ] {
        assert_eq!(table(opened(&format!("{titles}sku,name,price\nC,c,3"), None).unwrap())[0], "sku|name|price");
    }
}

#[test]
fn a_repeated_header_is_rejected_and_the_end_mark_of_dos_is_no_row() {
    assert_eq!(table(open("k,v\na,1\nk , v\nk,2\r\n\x1a", &[])), ["k|v", "2:a|1", "!3:k | v", "4:k|2"]);
    assert_eq!(table(open("name\nname", &[])), ["name", "2:name"]);
}

#[test]
fn rows_under_a_second_header_with_other_columns_are_rejected_until_the_first_returns() {
    let faults = |rows: &str| {
        let file = format!("sku,name,stock,note\n{}{rows}", "A,a,1,x\n".repeat(100));
        String::from_iter(
            table(open(file, &["sku"]))[101..].iter().map(|row| if row.starts_with('!') { '!' } else { '.' }),
        )
    };
    assert_eq!(faults("sku,name,price,stock\nB,b,2,3\n\nC,c,2,3\nSKU,Name,Stock,Note\nD,d,1,x"), "!!!!.");
    assert_eq!(faults("name,sku\nb,B"), "!!");
    assert_eq!(faults("sku,name,stock,Page two\nB,b,2,x\nSKU,Name,Count,Remark\nnote,sku,stock,7"), "!...");
    assert_eq!(
        table(open("rank,player,1,2,3\n1,Ann,2,3,1\nrank,Bo,1,2,3", &[]))[1..],
        ["2:1|Ann|2|3|1", "3:rank|Bo|1|2|3"]
    );
    assert_eq!(faults("note,name,1,x\nB,stock,2,stock"), "..");
}

#[test]
fn a_first_row_of_values_is_doubted_as_a_header() {
    for (file, is_doubted) in [
        ("01/15/2024,*,,Ann\n01/16/2024,*,7,Bo", true),
        ("Ann;-5,00\nBo;6", true),
        ("1,Ann,30\n2,Bo,41", true),
        ("2001,Ann\n2002,Bo", true),
        ("A-9,hinge\nA-10,valve", true),
        ("Ann,ann@example.org\nBo,bo@example.com", true),
        ("Country,2023,2024\nChad,1,2", false),
        ("Country,2023,2024\nChad,1950,2210", false),
        (",0,1\n0,5,6", false),
        ("Shoe,38,40,42\nBoot,1,0,7", false),
        ("Address 1,Address 2\n4 Mill Lane,Flat 2", false),
        ("Country,1/22/20\nChad,1", false),
        ("Day,0.25\n2024-01-02,1", false),
    ] {
        assert_eq!(open(file, &[]).require_header().is_err(), is_doubted, "{file}");
    }
    assert!(open("B1,9.50\nB2,1", &["B1", "9.50"]).require_header().is_err());
    assert!(open("name,0.25\nAnn,1", &["name"]).require_header().is_ok());
    let none = ReadOptions { header_row: Some(0), ..ReadOptions::default() };
    assert_eq!(table(open_with("a;1,5\nb;2", &none, &[]).unwrap()), ["Column 1|Column 2", "1:a|1,5", "2:b|2"]);
}

#[test]
fn a_sep_line_is_a_line_but_no_row() {
    let found = records(&mut open("sep=:\r\na:b\r\n\"1\r\n2\":3\r\n\r\n4:5", &[]));
    assert_eq!(found.iter().map(|record| (record.row, record.line)).collect::<Vec<_>>(), [(2, 3), (4, 6)]);
}

#[test]
fn options_overrule_what_would_be_found() {
    let options = ReadOptions { delimiter: Some('¦'), header_row: Some(3), ..ReadOptions::default() };
    assert_eq!(table(open_with("a,b\n\nc¦d\n§¦\"2\"", &options, &["a", "b"]).unwrap()), ["c|d", "4:§|2"]);
    assert_says(&refusal("a\nb\n\nd", &options), &["row 3", "--header-row"]);
    let options = ReadOptions { strip_quotes: true, ..ReadOptions::default() };
    assert_eq!(table(open_with("a\tb\n\"1,2\"\t\"x\ny\tz\"", &options, &[]).unwrap()), ["a|b", "2:1,2|x", "3:y|z"]);
}

#[test]
fn a_stray_quote_rejects_one_row() {
    let read = |rows: &str| table(open(format!("k,v\n{rows}"), &["k", "v"]))[1..].to_vec();
    assert_eq!(read("a,3\" pipe\nb, \"x,\"\"y\"\"\" "), ["2:a|3\" pipe", "3:b|x,\"y\""]);
    assert_eq!(read("a,\"open\nb,two"), ["!2:a|\"open", "3:b|two"]);
    assert_eq!(read("a,\"open\nb,\"two\""), ["!2:a|\"open", "3:b|two"]);
    assert_eq!(read("\"a\"x,1\nb,2"), ["!2:\"a\"x|1", "3:b|2"]);
}

#[test]
fn a_row_must_reach_its_columns_and_not_pass_the_header() {
    let file = "k,name,note\na,Ann,x,,\nb,Lee, Bo,x\nc,Cy\nd";
    assert_eq!(values(open(file, &["k"]), &[TEXT, TEXT]), ["a|Ann", "!", "c|Cy", "!"]);
}

#[test]
fn encodings_are_known_by_their_bytes() {
    let samples = [
        (encoding_rs::WINDOWS_1252, "Besançon, Düsseldorf – Süd"),
        (encoding_rs::WINDOWS_1252, "5 €"),
        (encoding_rs::WINDOWS_1252, "Café"),
        (encoding_rs::WINDOWS_1252, "Gift card £25"),
        (encoding_rs::WINDOWS_1252, "Café £4.50 £1250 £3 £8 £12"),
        (encoding_rs::WINDOWS_1252, "Filter 5 µm, Ø 12, 2 m³/h, ¥300"),
        (encoding_rs::WINDOWS_1252, "£30k-£40k, £500pcm, 5 µmol/L"),
        (encoding_rs::WINDOWS_1251, "Да, Нет, Нет, Нет, Да, Нет, Нет"),
        (encoding_rs::SHIFT_JIS, "1200円, 男, 女"),
        (encoding_rs::GB18030, "北京市朝阳区的一条街道𠀀和上海市"),
        (encoding_rs::WINDOWS_1250, "Łódź i Świętokrzyskie są piękne"),
        (encoding_rs::WINDOWS_1250, "Jiří Dvořák, České Budějovice"),
        (encoding_rs::WINDOWS_1253, "Αθήνα και Θεσσαλονίκη"),
        (encoding_rs::WINDOWS_1254, "Yarın sabah çocuklarıyla birlikte dağa çıkmış olacağız"),
        (encoding_rs::WINDOWS_1251, "Москва и Нижний Новгород"),
        (encoding_rs::SHIFT_JIS, "東京都の新宿区にあります"),
    ];
    for (encoding, city) in samples {
        assert_eq!(table(open(encoding.encode(&format!("k;city\na;{city}\n")).0, &[]))[1], format!("2:a|{city}"));
    }
    let utf16: Vec<u8> = "\u{feff}k\tv\r\na\t😀".encode_utf16().flat_map(u16::to_be_bytes).collect();
    assert_eq!(table(open(gzip(&utf16), &[])), ["k|v", "2:a|😀"]);
    assert_says(&refusal(&utf16[2..], &ReadOptions::default()), &["--encoding"]);
    let named = |name: &str| ReadOptions { encoding: Some(name.into()), ..ReadOptions::default() };
    assert_eq!(table(open_with(&utf16[2..], &named("utf-16-be"), &[]).unwrap())[1], "2:a|😀");
    assert_says(&refusal("k", &named("klingon")), &["klingon", "--encoding"]);
}

#[test]
fn the_encoding_may_show_only_at_the_end() {
    let mut source = open(
        [format!("k,v\n{}", format!("a,{}\n", "x".repeat(999)).repeat(2000)).as_bytes(), b"b,Caf\xe9"].concat(),
        &[],
    );
    assert_eq!(records(&mut source).last().unwrap().text(1), "Café");
    assert_eq!(source.read_as().encoding.as_deref(), Some("windows-1252"));
    assert_eq!(source.fraction_read(), 1.0);
}

#[test]
fn bad_bytes_reject_their_row_and_garble_no_other() {
    let file = ["k,v\na,Größe\nb,".as_bytes(), b"\xff\n", "c,\u{fffd}".as_bytes()].concat();
    assert_eq!(table(open(file, &[])), ["k|v", "2:a|Größe", "!3:b|\u{fffd}", "4:c|\u{fffd}"]);
    let western = ReadOptions { encoding: Some("windows-1252".into()), ..ReadOptions::default() };
    let unassigned = open_with(b"k\nM\x81\x8fx\n\xa35", &western, &[]).unwrap();
    assert_eq!(table(unassigned), ["k", "!2:M\u{fffd}\u{fffd}x", "3:£5"]);
}

#[test]
fn what_is_no_table_is_called_by_its_name() {
    let packed = gzip("k,v\n".repeat(1000));
    let files: [(&[u8], &str); 9] = [
        (b"", "empty"),
        (b"\xef\xbb\xbf\r\n , \n", "empty"),
        (b"%PDF-1.7\n", "PDF"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "PNG"),
        (b"<!DOCTYPE html>\n<table>", "HTML"),
        (&zip(&[("rows.csv", "k")]), "unpack"),
        (&zip(&[("word/document.xml", "")]), "Word"),
        (&packed[..packed.len() - 12], "cut short"),
        (b"\"k,v\na,1", "quote"),
    ];
    for (file, word) in files {
        let options = ReadOptions { header_row: (word == "quote").then_some(1), ..ReadOptions::default() };
        assert_says(&refusal(file, &options), &[word]);
    }
    assert_eq!(table(open("BMI,MZ\n", &[])), ["BMI|MZ"]);
}

#[test]
fn a_web_page_is_refused_however_it_starts() {
    for page in ["<style>td {}</style>\n<table>", "MIME-Version: 1.0\nX-Document-Type: Workbook"] {
        assert_says(&refusal(page, &ReadOptions::default()), &["web page"]);
    }
}
