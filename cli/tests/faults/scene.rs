//! An import that stops at a gate in the middle of a chunk's transaction, so that a test can disturb it there.

use serde_json::Value;

use crate::support::{Process, Site, counts, id};

pub const IMPORT: &str = "import items.csv --into items";

/// Every hundredth row is bad.
const ROWS: i64 = 12_000;
pub const GOOD_ROWS: i64 = ROWS / 100 * 99;
/// A row of a chunk in the middle.
pub const MIDDLE: i64 = 5_501;

/// `writes` has a row for each committed write. A row waits while `gate` holds its quantity.
const TABLES: &str = "
    CREATE TABLE items (sku text PRIMARY KEY, quantity integer NOT NULL);
    CREATE TABLE writes (sku text);
    CREATE TABLE gate (quantity integer);
    CREATE FUNCTION pass_gate(integer) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
        WHILE EXISTS (SELECT FROM gate WHERE quantity = $1) LOOP PERFORM pg_sleep(0.05); END LOOP;
        RETURN true;
    END $$;
    CREATE FUNCTION note_write() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO writes VALUES (NEW.sku);
        IF NEW.quantity % 100 = 1 THEN PERFORM pass_gate(NEW.quantity); END IF;
        RETURN NULL;
    END $$;
    CREATE TRIGGER note_write AFTER INSERT OR UPDATE ON items FOR EACH ROW EXECUTE FUNCTION note_write();";

pub trait Scene {
    /// Makes the tables and `items.csv`, with the gate open.
    fn set_scene(&self);
    fn close_gate(&self, quantity: i64);
    fn open_gate(&self);
    fn until_at_gate(&self);
    /// Waits until the sessions of killed processes have ended, and their locks with them.
    fn until_hung_up(&self);
    /// Starts `rowlift import` and lets it reach the gate.
    fn importer_at_gate(&self) -> (String, Process);
    /// Hands an import to the workers and lets it reach the gate.
    fn detach_to_gate(&self) -> String;
    fn written(&self) -> i64;
    fn latest(&self) -> Value;
    fn assert_exact(&self, import: &str);
}

impl Scene for Site {
    fn set_scene(&self) {
        self.sql(TABLES);
        let quantity = "CASE WHEN n % 100 = 0 THEN 'many' ELSE n::text END";
        self.export(
            "items.csv",
            &format!("SELECT 'S' || 100000 + n AS sku, {quantity} AS quantity FROM generate_series(1, {ROWS}) n"),
        );
    }

    fn close_gate(&self, quantity: i64) {
        self.sql(&format!("INSERT INTO gate VALUES ({quantity})"));
    }

    fn open_gate(&self) {
        self.sql("DELETE FROM gate");
    }

    fn until_at_gate(&self) {
        self.until_sql(
            "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'",
        );
    }

    fn until_hung_up(&self) {
        self.until_sql("SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'rowlift'");
    }

    fn importer_at_gate(&self) -> (String, Process) {
        self.close_gate(MIDDLE);
        let importer = self.spawn(&format!("{IMPORT} --json"));
        self.until_at_gate();
        (id(&self.latest()), importer)
    }

    fn detach_to_gate(&self) -> String {
        self.close_gate(MIDDLE);
        let import = id(&self.json(&format!("{IMPORT} --detach"), 0));
        self.until_at_gate();
        import
    }

    fn written(&self) -> i64 {
        self.number("SELECT count(*) FROM items")
    }

    fn latest(&self) -> Value {
        self.json("list", 0)[0].take()
    }

    #[track_caller]
    fn assert_exact(&self, import: &str) {
        let summary = self.json(&format!("wait {import}"), 3);
        assert_eq!(counts(&summary), format!("total {ROWS}, created {GOOD_ROWS}, rejected {}", ROWS - GOOD_ROWS));
        assert_eq!(self.number("SELECT count(*) FROM items WHERE sku = 'S' || 100000 + quantity"), GOOD_ROWS);
        assert_eq!(self.number("SELECT count(*) FROM writes"), GOOD_ROWS);
        assert_eq!(self.output(&format!("rejects {import}"), 0).lines().count() as i64, 1 + ROWS - GOOD_ROWS);
    }
}

pub fn scene() -> Site {
    let site = Site::new();
    site.set_scene();
    site
}
