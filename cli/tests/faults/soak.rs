//! Random faults during a run of imports, which must end as an undisturbed run does.
//! The suite plays a few. For a real soak: `SOAK_FAULTS=200 SOAK_SEED=1 scripts/test soak --nocapture`.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::Duration;

use nix::sys::signal::Signal;

use crate::support::{Postgres, Process, Redis, Site, id};

const ROWS: u32 = 30_000;

/// `writes` shows a row that is written twice. The pause keeps chunks in their transactions for most of the time.
const TABLES: &str = "
    CREATE TABLE items (sku text PRIMARY KEY, quantity integer NOT NULL CHECK (quantity % 997 <> 0));
    CREATE TABLE writes (sku text, quantity integer);
    CREATE TABLE pause (seconds float);
    CREATE FUNCTION note_write() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO writes VALUES (NEW.sku, NEW.quantity);
        IF NEW.quantity % 50 = 1 THEN PERFORM pg_sleep(seconds) FROM pause; END IF;
        RETURN NULL;
    END $$;
    CREATE TRIGGER note_write AFTER INSERT OR UPDATE ON items FOR EACH ROW EXECUTE FUNCTION note_write();";

const CONTENTS: &str = "
    SELECT count(*), md5(string_agg(items::text, '' ORDER BY sku)) FROM items;
    SELECT count(*), md5(string_agg(writes::text, '' ORDER BY sku, quantity)) FROM writes";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    KillOne,
    KillEverything,
    FreezeOne,
    WipeRedis,
    CrashPostgres,
    CancelAndResume,
}

const FAULTS: [Fault; 6] = {
    use Fault::*;
    [KillOne, KillEverything, FreezeOne, WipeRedis, CrashPostgres, CancelAndResume]
};

const ROLES: [&str; 3] = ["worker --concurrency 2", "worker --concurrency 2", "scheduler"];

struct Soak {
    site: Site,
    redis: Redis,
    roles: [Process; 3],
    chance: fastrand::Rng,
}

impl Soak {
    fn linger(&mut self, most_millis: u64) {
        sleep(Duration::from_millis(self.chance.u64(..most_millis)));
    }

    fn replace(&mut self, role: usize) {
        assert!(self.roles[role].is_running(), "{} ended by itself", ROLES[role]);
        self.roles[role].kill();
        self.roles[role] = self.site.spawn(ROLES[role]);
    }

    fn inflict(&mut self, fault: Fault, import: &str) {
        let victim = self.chance.usize(..ROLES.len());
        match fault {
            Fault::KillOne => self.replace(victim),
            Fault::KillEverything => (0..ROLES.len()).for_each(|role| self.replace(role)),
            Fault::FreezeOne => {
                self.roles[victim].signal(Signal::SIGSTOP);
                self.linger(6_000);
                self.roles[victim].signal(Signal::SIGCONT);
            }
            Fault::WipeRedis => {
                self.redis.process.kill();
                self.linger(1_000);
                self.redis.restart();
            }
            Fault::CrashPostgres => {
                self.site.postgres.crash();
                self.linger(1_000);
                self.site.postgres.start();
            }
            // The import may complete first.
            Fault::CancelAndResume if self.site.run(&format!("cancel {import}")).status == Some(0) => {
                self.site.output(&format!("resume {import} --detach"), 0);
            }
            Fault::CancelAndResume => {}
        }
    }
}

/// New, changed and unchanged rows, repeats, bad cells, and rows that only the database refuses.
fn write_file(site: &Site, round: u32) {
    let quantity =
        format!("CASE WHEN n % 211 = 0 THEN 'many' WHEN n % 3 = 0 THEN n::text ELSE (n + {round})::text END");
    let numbers =
        format!("(SELECT generate_series(1, {ROWS}) + 5000 * {round} UNION ALL SELECT 500 * generate_series(1, 99))");
    site.export("items.csv", &format!("SELECT md5(n::text) AS sku, {quantity} AS quantity FROM {numbers} numbers (n)"));
}

#[test]
fn random_faults_change_nothing() {
    let setting = |name, usual| std::env::var(name).map_or(usual, |number| number.parse::<u64>().unwrap());
    let (mut remaining, seed) = (setting("SOAK_FAULTS", 5), setting("SOAK_SEED", 1));
    let (calm, mut site) = (Site::new(), Site::on(Postgres::own()));
    calm.sql(TABLES);
    site.sql(TABLES);
    let redis = site.use_redis();
    let roles = ROLES.map(|role| site.spawn(role));
    let mut soak = Soak { site, redis, roles, chance: fastrand::Rng::with_seed(seed) };
    let (mut inflicted, mut round) = (BTreeMap::<Fault, u32>::new(), 0);

    while remaining > 0 {
        round += 1;
        write_file(&calm, round);
        write_file(&soak.site, round);
        let expected = calm.json("import items.csv --into items", 3);
        soak.site.sql("INSERT INTO pause VALUES (0.03)");
        let import = id(&soak.site.json("import items.csv --into items --detach", 0));
        while remaining > 0 && soak.site.json(&format!("status {import}"), 0)["ended_at"].is_null() {
            let fault = soak.chance.choice(FAULTS).unwrap();
            soak.inflict(fault, &import);
            *inflicted.entry(fault).or_default() += 1;
            remaining -= 1;
            soak.linger(2_500);
        }
        soak.site.sql("DELETE FROM pause");

        let summary = soak.site.json(&format!("wait {import}"), 3);
        for member in ["rows", "chunks", "changes", "problems"] {
            assert_eq!(summary[member], expected[member], "{member} of import {round}");
        }
        assert_eq!(soak.site.sql(CONTENTS), calm.sql(CONTENTS), "the tables after import {round}");
        let rejects = |site: &Site, import: &str| site.output(&format!("rejects {import}"), 0).replace(import, "");
        assert_eq!(rejects(&soak.site, &import), rejects(&calm, &id(&expected)));
    }
    assert!(soak.roles.iter_mut().all(Process::is_running));
    println!("seed {seed}: {round} imports ended as undisturbed ones do, through {inflicted:?}");
}
