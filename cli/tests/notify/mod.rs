//! Telling another service of each created row.

mod answers;
mod owed;
mod sending;

use serde_json::Value;

use crate::support::{Service, Site};

/// A table `users` whose target notifies a service, and a file `users.csv` of `u1@example.org` and so on.
struct Scene {
    site: Site,
    service: Service,
}

const IMPORT: &str = "import users.csv --into users";

impl Scene {
    fn new(rows: u32, settings: &str) -> Scene {
        Scene::on(Site::new(), rows, settings)
    }

    fn on(mut site: Site, rows: u32, settings: &str) -> Scene {
        let service = Service::start(&mut site);
        site.sql("CREATE TABLE users (id bigserial PRIMARY KEY, email text NOT NULL UNIQUE CHECK (email <> 'bad'))");
        let scene = Scene { site, service };
        scene.file("users.csv", 1, rows);
        scene.configure(&scene.service.url, settings);
        scene
    }

    fn file(&self, name: &str, first: u32, last: u32) {
        let query = format!("SELECT 'u' || n || '@example.org' AS email FROM generate_series({first}, {last}) n");
        self.site.export(name, &query);
    }

    fn configure(&self, url: &str, settings: &str) {
        let notify = format!("url = '{url}'\nsecret_env = 'GRANTS_SECRET'\n{settings}");
        self.site.write("rowlift.toml", format!("[targets.users]\nmode = 'insert'\n[targets.users.notify]\n{notify}"));
    }

    fn newest(&self) -> Value {
        self.site.json("list", 0)[0].take()
    }
}

/// Delivered, pending and failed.
#[track_caller]
fn deliveries(summary: &Value) -> [u64; 3] {
    ["delivered", "pending", "failed"].map(|count| summary["deliveries"][count].as_u64().unwrap())
}

#[track_caller]
fn error(summary: &Value) -> &str {
    summary["error"].as_str().unwrap()
}
