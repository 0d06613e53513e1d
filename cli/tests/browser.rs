//! The dashboard, in a real browser.

mod driver;

use serde_json::json;

use self::driver::Browser;
use crate::faults::scene::{MIDDLE, Scene};
use crate::http::client::{Client, serve};
use crate::support::{Reply, Service, Site, until};

const PRICE_LIST: &str = "Spring prices;;;;\n\nSKU;Artikel;Prise;Category;Released on\n\
    A;Hose;24,00 €;Garden;03/04/2024\nB;Kite;12,50 €;Toys;\nC;Train;30,00 €;Toys;\n\
    D;Pot;-5,00 €;Garden;\nE;Rake;tbd;Garden;\n";

#[test]
fn a_messy_file_goes_through_the_wizard_and_is_fixed_and_undone() {
    let site = Site::new();
    let _server = serve(&site, "up", "");
    site.sql("INSERT INTO products VALUES ('A', 'Hose', 20, 1, '2024-04-03')");
    let ana = Browser::signed_in(&site);
    ana.press("Import a file");
    ana.press("Products");
    ana.sees("must be one of the existing categories");
    ana.assert_usable();
    ana.upload("empty.csv", "");
    ana.sees("empty.csv was not taken. The file is empty.");
    ana.upload("prices.csv", PRICE_LIST);

    ana.sees("column names in row 3");
    ana.sees("A guess: is it right?");
    ana.assert_usable();
    ana.press("Check the file");
    ana.sees("Name is required");
    ana.choose("Artikel", "Name");
    ana.press("Check the file");
    ana.sees("What does 03/04/2024 mean?");
    ana.press("March 4, 2024");
    ana.sees("Released on is read with the month first");
    ana.press("Change");
    ana.press("3 April 2024");

    ana.sees("New 0 Changed 1 Unchanged 0 Skipped 0 With problems 4");
    ana.sees("A Price 20.00 24.00");
    ana.assert_usable();
    ana.press("Use “Toys & Games”");
    // The check quotes the number as it was read, and not as it was typed.
    ana.fill("Replace -5.00 with", "fünf\n");
    ana.sees("New 2 Changed 1");
    ana.fill("Replace fünf with", "5,00\n");
    ana.sees("New 3 Changed 1");
    assert_eq!(site.number("SELECT count(*) FROM products"), 1);
    ana.press("Import 4 rows");

    ana.sees("4 of 5 rows imported");
    ana.sees("Price is not a number E Rake tbd");
    ana.assert_usable();
    assert_eq!(ana.texts("#rejects mark"), json!(["tbd"]));
    let result = ana.evaluate("location.pathname");
    ana.press("Download 1 rejected row");
    until("the download is there", || site.path("prices-rejects.csv").exists());
    ana.upload("fixed.csv", site.read("prices-rejects.csv").replace("Rake,tbd", "Rake,\"9,90\""));
    ana.press("Check the file");
    ana.press("Import 1 row");
    ana.sees("1 row imported");
    assert_eq!(
        site.sql("SELECT string_agg(sku || price, ' ' ORDER BY sku) FROM products"),
        "A24.00 B12.50 C30.00 D5.00 E9.90"
    );

    site.sql("UPDATE products SET name = 'Edited' WHERE sku = 'B'");
    ana.open(result.as_str().unwrap());
    ana.press("Undo…");
    ana.sees("To remove 2 To restore 1 To keep 1");
    ana.press("Undo the import");
    ana.sees("The import is undone");
    assert_eq!(site.sql("SELECT string_agg(sku || price, ' ' ORDER BY sku) FROM products"), "A20.00 B12.50 E9.90");

    ana.press("Import another file");
    ana.upload("prices.csv", PRICE_LIST);
    ana.sees("As last time");
    ana.press("How the file is read");
    ana.choose("Column names are in", "Row 99");
    ana.press("Read it again");
    ana.sees("Row 99 is empty or past the end of the file. ");
    ana.choose("Column names are in", "Row 4");
    ana.press("Read it again");
    ana.sees("column names in row 4");
}

#[test]
fn a_running_import_shows_its_progress_and_is_cancelled_and_resumed() {
    let site = Site::new();
    site.set_scene();
    let _server = serve(&site, "up", "[targets.items]\ncolumns = ['sku', 'quantity']");
    let ana = Browser::signed_in(&site);
    ana.open("/new/items");
    ana.upload("items.csv", site.read("items.csv"));
    ana.press("Check the file");
    site.close_gate(MIDDLE);
    ana.press("Import 11,880 rows");
    site.until_at_gate();
    ana.sees("Writing the rows");
    ana.sees("of 11,880 rows");
    ana.assert_usable();
    site.open_gate();
    ana.sees("11,880 of 12,000 rows imported");
    ana.press("Next");
    ana.sees("Page 2 of 5");

    // An import that waits for this one can be cancelled at a known point.
    site.close_gate(1);
    site.write("blocker.csv", "sku,quantity\nblocker,1\n");
    site.output("import blocker.csv --into items --detach", 0);
    site.until_at_gate();
    ana.press("Import another file");
    ana.upload("late.csv", "sku,quantity\nlate,2\n");
    ana.press("Check the file");
    ana.press("Import 1 row");
    ana.sees("It waits for another import, which writes to the same table");
    ana.press("Cancel the import");
    ana.sees("The import was cancelled Nothing was changed");
    ana.press("Resume");
    ana.sees("Waiting its turn");
    ana.open("/");
    ana.sees("late.csv into Items Waiting");
    site.open_gate();
    ana.sees("late.csv into Items Completed");
    ana.assert_usable();
    ana.choose("Status", "Failed");
    ana.sees("No import matches");
}

#[test]
fn a_file_that_cannot_be_read_as_guessed_is_kept_to_be_corrected_or_cancelled() {
    let site = Site::new();
    let _server = serve(&site, "up", "");
    let file: Vec<u8> = "sku,name\nA,Lampe für Öl\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let ana = Browser::signed_in(&site);
    ana.open("/new/products");
    ana.upload("wide.csv", &file);
    ana.sees("or it is UTF-16 without a byte order mark. ");
    ana.assert_usable();
    ana.press("Cancel this import");
    ana.press("Import another file");
    ana.upload("wide.csv", &file);
    ana.choose("Character set", "Unicode (UTF-16)");
    ana.press("Read it again");
    ana.press("Check the file");
    ana.press("Import 1 row");
    ana.sees("1 row imported");
    assert_eq!(site.sql("SELECT name FROM products"), "Lampe für Öl");
}

#[test]
fn markup_in_names_and_cells_stays_text() {
    const MARKUP: &str = "\"><img src=x onerror=alert(1)><marquee>";
    let site = Site::new();
    let _server = serve(&site, "up", "");
    site.sql("INSERT INTO products VALUES ('A', '<marquee>old')");
    let ana = Browser::signed_in(&site);
    let assert_text_at = |place: &str| {
        ana.sees(place);
        ana.sees(MARKUP);
        assert_eq!(ana.texts("main img, marquee"), json!([]));
    };
    let cell = format!("\"{}\"", MARKUP.replace('"', "\"\""));
    ana.open("/new/products");
    ana.upload(
        &format!("{MARKUP}.csv"),
        format!("sku,name,price,{cell}\nA,{cell},1,{cell}\nB,x,{cell},\nC,x,1,\nC,y,2,\n"),
    );
    assert_text_at("Match your columns");
    ana.press("Check the file");
    assert_text_at("Row Problem sku");
    // The repeated key has no such control.
    assert_eq!(ana.texts(".mend").as_array().unwrap().len(), 1);
    ana.fill(&format!("Replace {MARKUP} with"), "<marquee>\n");
    assert_text_at("Your replacements");
    ana.press("Import 2 rows");
    ana.sees("2 of 4 rows imported");
    assert_text_at("Row Problem sku");
    ana.open("/");
    assert_text_at("Completed");
    assert_eq!(site.sql("SELECT name FROM products WHERE sku = 'A'"), MARKUP);
}

#[test]
fn learners_get_a_workspace_from_a_menu_and_their_notifications_a_second_try() {
    let mut site = Site::new();
    let service = Service::start(&mut site);
    service.answer(
        |request| if request.email() == "b@x.org" { Reply::of(404).saying("<b>no</b>") } else { Reply::of(200) },
    );
    let notify = format!("[targets.learners.notify]\nurl = '{}'\nsecret_env = 'GRANTS_SECRET'", service.url);
    let _server = serve(&site, "up", &notify);
    let ana = Browser::signed_in(&site);
    let file = "Email,Password\na@x.org,hunter-22\nb@x.org,hunter-33\n,hunter-44\n";
    ana.open("/new/learners");
    ana.upload("learners.csv", file);
    ana.sees("Choose the values above first");
    ana.choose("Workspace", "South");
    ana.choose("Team", "Blue");
    assert_eq!(ana.texts("[name$=team_id] option"), json!(["Choose…", "Blue"]));
    ana.upload("learners.csv", file);
    ana.sees("a@x.org hidden");
    ana.press("Check the file");
    ana.sees("Workspace South");
    ana.sees("empty or hidden");
    assert!(!ana.texts("#rejects").to_string().contains("filled in again"));
    ana.press("Import 2 rows");

    ana.sees("b@x.org Refused 1 404 Not Found \"<b>no</b>\"");
    let path = format!("GET /api{}/deliveries", ana.evaluate("location.pathname").as_str().unwrap());
    assert_eq!(Client::of(&site, "root --admin").ask(&path).json(200)[0]["row"]["email"], "b@x.org");
    service.answer(|_| Reply::of(200));
    ana.press("Retry the notifications");
    ana.sees("2 of 3 rows imported");
    assert_eq!(site.sql("SELECT DISTINCT workspace_id, team_id FROM learners"), "2|2");
}

#[test]
fn a_workbook_has_its_sheet_chosen_and_a_doubtful_file_needs_insisting() {
    let site = Site::new();
    let _server = serve(&site, "up", "");
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write_column(0, 0, ["Read me", "first"]).unwrap();
    let sheet = workbook.add_worksheet().set_name("Stock").unwrap();
    sheet.write_column(0, 0, ["sku".into()].into_iter().chain((0..150).map(|n| format!("A{n}")))).unwrap();
    sheet.write_column(0, 1, ["name", "Lamp"]).unwrap();
    let ana = Browser::signed_in(&site);
    ana.open("/new/products");
    ana.upload("stock.xlsx", workbook.save_to_buffer().unwrap());
    ana.press("How the file is read");
    ana.choose("Sheet", "Stock");
    ana.choose("Column names are in", "Row 1");
    ana.press("Read it again");
    ana.sees("A0 Lamp");
    ana.press("Check the file");
    ana.sees("This may be the wrong file");
    ana.press("Import 1 row anyway");
    ana.sees("1 of 150 rows imported");
}

#[test]
fn a_review_that_is_out_of_date_starts_nothing() {
    let site = Site::new();
    let _server = serve(&site, "up", "");
    let (ana, root) = (Browser::signed_in(&site), Client::of(&site, "root --admin"));
    ana.open("/new/products");
    ana.upload("prices.csv", "sku,name\nA,Lamp\n");
    ana.press("Check the file");
    ana.sees("Import 1 row");
    let import = format!("/api{}", ana.evaluate("location.pathname").as_str().unwrap());
    root.ask(&format!("POST {import}/check")).json(200);
    root.follow(&import);
    ana.press("Import 1 row");
    ana.sees("review it again");
    assert_eq!(site.number("SELECT count(*) FROM products"), 0);
}

#[test]
fn a_file_without_a_header_is_read_again_before_it_is_checked_and_leaves_no_habit() {
    let site = Site::new();
    let _server = serve(&site, "up", "");
    let ana = Browser::signed_in(&site);
    for _ in 0..2 {
        ana.open("/new/products");
        ana.upload("bare.csv", "A-1,Lamp\nA-2,Desk\n");
        ana.sees("The first row looks like data");
        ana.choose("Column names are in", "No row");
        ana.press("Check the file");
        ana.sees("no column names");
        assert!(!ana.text().contains("As last time"));
        ana.choose("Column 1", "SKU");
        ana.choose("Column 2", "Name");
        ana.press("Check the file");
        ana.sees("Import 2 rows");
    }
}
