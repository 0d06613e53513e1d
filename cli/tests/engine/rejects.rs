//! The rejects file, and its way back in.

use super::site;
use crate::support::id;

#[test]
fn the_rejects_file_has_places_errors_and_guarded_cells_in_file_order() {
    let site = site("CREATE TABLE t (k int PRIMARY KEY, n int CHECK (n > 0))");
    let import = site.import("K,N,Aside\n9,0,\"two\nlines\"\n\n5,1,\n1,x,@SUM(A1)\n", "");
    let (file, id) = (&import.rejects_file, id(&import.summary));
    assert!(file.starts_with("\u{feff}import_row,import_line,import_errors,import_id,K,N,Aside"));
    let records = csv::Reader::from_reader(file.as_bytes()).into_records().map(Result::unwrap);
    let rows: Vec<String> = records.map(|record| [0, 1, 3, 4, 5, 6].map(|n| &record[n]).join("|")).collect();
    assert_eq!(rows, [format!("2|2|{id}|9|0|two\nlines"), format!("5|6|{id}|1|x|'@SUM(A1)")]);
}

#[test]
fn a_fixed_rejects_file_imports_with_the_options_of_its_import() {
    let site = site(
        "CREATE TABLE t (id int PRIMARY KEY, site int, code text, fee numeric, at timestamptz, note text, UNIQUE (site, code))",
    );
    let options = "--map '#2=code' --key site,code --set site=4 --decimal comma --date-order mdy --timezone Asia/Dubai";
    let import = site.import("id;;fee;at;note\nTODO;a;1.250;03/04/2024 10:00;=A1\nLATER;b;1;;\n", options);
    let again = site.import(&import.rejects_file.replace("TODO", "1"), "").counts("created 1, rejected 1");
    site.import(&again.rejects_file.replace("LATER", "2"), "").counts("created 1");
    site.holds(&["1|4|a|1250|2024-03-04 06:00:00+00|=A1", "2|4|b|1|NULL|NULL"]);
}

#[test]
fn another_users_rejects_file_brings_no_options() {
    let site = site("CREATE TABLE t (k int PRIMARY KEY, office text)");
    site.run_with_input("user add ida", "long enough\n").exited(0);
    let import = site.import("k\nTODO\n", "--set office=Oslo --user ida");
    site.import(&import.rejects_file.replace("TODO", "1"), "").counts("created 1");
    site.holds(&["1|NULL"]);
}
