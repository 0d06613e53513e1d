//! The walk through `examples/learners` that docs/accounts.md gives.

use serde_json::json;

use super::{IMPORT, example, set_up};
use crate::support::{Process, SIGNING_SECRET, Site, assert_contains, counts, free_port, id, listening, until};

#[test]
fn a_workspace_without_a_policy_fails_clearly_and_a_resume_grants_its_learners() {
    let (mut site, port) = (Site::new(), free_port());
    site.set("GRANTS_SECRET", SIGNING_SECRET);
    set_up(&site, &format!("http://127.0.0.1:{port}/grants"));
    let serve = |workspaces: &[&str]| {
        let mut python = site.program("python3");
        python.arg(example("permissions.py")).args(workspaces).args(["--port", &port.to_string()]);
        let service = Process::spawn(&mut python);
        until("the service listens", || listening(port));
        service
    };

    let service = serve(&["1"]);
    let failed = site.json(IMPORT, 1);
    assert_eq!(counts(&failed), "total 6, created 3, rejected 3");
    assert_contains(failed["error"].as_str().unwrap(), r#"403 Forbidden "workspace 2 has no policy""#);
    drop(service);

    let service = serve(&["1", "2"]);
    let resumed = site.json(&format!("resume {}", id(&failed)), 3);
    assert_eq!(resumed["deliveries"], json!({"delivered": 3, "pending": 0, "failed": 0}));
    assert_eq!(service.stdout().lines().count(), 3);
    assert_contains(service.stdout(), "granted learner to ana@example.org in workspace 2");
    assert_contains(site.output(&format!("rejects {}", id(&failed)), 0), "eli@example.org,Eli Example,Legal,");
    assert_eq!(site.number("SELECT count(*) FROM memberships"), 3);

    site.json(&format!("undo {}", id(&failed)), 0);
    assert_eq!(site.sql("SELECT count(*) FROM users UNION SELECT count(*) FROM memberships"), "0");
}
