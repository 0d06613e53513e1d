//! A site with a running server, and requests to it.

use std::io::Write;
use std::net::TcpStream;

use reqwest::blocking::RequestBuilder;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::support::{PATIENCE, Process, Site, listening, until};

pub const PASSWORD: &str = "a long enough password";

const TABLES: &str = "
    CREATE TABLE categories (id integer PRIMARY KEY, name text NOT NULL);
    INSERT INTO categories VALUES (1, 'Garden'), (2, 'Toys & Games');
    CREATE TABLE products (sku text PRIMARY KEY, name text NOT NULL, price numeric(10, 2) CHECK (price > 0),
                           category_id integer REFERENCES categories, released_on date, featured boolean);
    CREATE TABLE salaries (name text PRIMARY KEY);
    CREATE TABLE workspaces (id integer PRIMARY KEY, name text NOT NULL);
    INSERT INTO workspaces VALUES (1, 'North'), (2, 'South');
    CREATE TABLE teams (id integer PRIMARY KEY, workspace_id integer, name text NOT NULL);
    INSERT INTO teams VALUES (1, 1, 'Red'), (2, 2, 'Blue');
    CREATE TABLE learners (email text PRIMARY KEY, name text, password_hash text,
                           workspace_id integer REFERENCES workspaces, team_id integer REFERENCES teams);";

const TARGETS: &str = r#"
    [targets.products]
    key = ["sku"]
    columns = ["name", "price", "released_on"]
    fields.category_id = { aliases = ["Category"], lookup = "categories.name" }

    [targets.learners]
    key = ["email"]
    columns = ["name"]
    fields.password_hash = { aliases = ["Password"], hash = "argon2", min_length = 8 }
    fields.workspace_id = { ask = true, lookup = "workspaces.name" }
    fields.team_id = { ask = true, required = false, lookup = "teams.name", lookup_where = "workspace_id = :workspace_id" }
"#;

/// Makes the usual tables and targets, adds `settings` to them, and starts `role`.
#[must_use = "the server is killed when this is dropped"]
pub fn serve(site: &Site, role: &str, settings: &str) -> Process {
    site.sql(TABLES);
    site.write("rowlift.toml", format!("{TARGETS}\n{settings}"));
    let mut server = site.spawn(role);
    until("the server listens", || listening(site.port) || !server.is_running());
    assert!(server.is_running(), "{}", server.stderr());
    server
}

pub struct Client {
    pub port: u16,
    pub token: Option<String>,
    http: reqwest::blocking::Client,
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Client {
    pub fn anonymous(site: &Site) -> Client {
        let http = reqwest::blocking::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        Client { port: site.port, token: None, http: http.timeout(PATIENCE).build().unwrap() }
    }

    /// Adds a user, as in `root --admin`.
    pub fn of(site: &Site, user: &str) -> Client {
        site.run_with_input(&format!("user add {user}"), PASSWORD).exited(0);
        let token = site.output(&format!("token create {}", user.trim_end_matches(" --admin")), 0);
        Client { token: Some(token.trim().into()), ..Client::anonymous(site) }
    }

    /// `line` is a method and a path or URL, as in `GET /healthz`.
    pub fn request(&self, line: &str) -> RequestBuilder {
        let (method, path) = line.split_once(' ').unwrap();
        let url = if path.starts_with('/') { format!("http://127.0.0.1:{}{path}", self.port) } else { path.into() };
        self.token.iter().fold(self.http.request(method.parse().unwrap(), url), RequestBuilder::bearer_auth)
    }

    pub fn ask(&self, line: &str) -> Answer {
        Answer::to(self.request(line))
    }

    pub fn send(&self, line: &str, body: impl ToString) -> Answer {
        Answer::to(self.request(line).body(body.to_string()))
    }

    /// Gives the import's path, and the reply.
    #[track_caller]
    pub fn upload(&self, query: &str, file: &str) -> (String, Value) {
        let answer = self.send(&format!("POST /api/imports?{query}"), file);
        (answer.header("location").into(), answer.json(201))
    }

    /// The summary in the last event.
    pub fn follow(&self, path: &str) -> Value {
        let events = self.ask(&format!("GET {path}/events")).text;
        serde_json::from_str(events.lines().filter_map(|line| line.strip_prefix("data:")).next_back().unwrap()).unwrap()
    }

    /// Sends the head of a request, and leaves its body to the caller.
    pub fn begin(&self, line: &str, headers: &str) -> TcpStream {
        let mut socket = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let token = self.token.as_deref().unwrap_or_default();
        write!(socket, "{line} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {token}\r\n{headers}\r\n\r\n").unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket
    }
}

impl Answer {
    pub fn to(request: RequestBuilder) -> Answer {
        let response = request.send().unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Answer { status, headers, text: String::from_utf8(response.bytes().unwrap().into()).unwrap() }
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        serde_json::from_str(&self.text).unwrap()
    }

    /// The detail of a problem that must have this status.
    #[track_caller]
    pub fn problem(&self, status: u16) -> String {
        let problem = self.json(status);
        assert_eq!((self.header("content-type"), &problem["status"]), ("application/problem+json", &status.into()));
        problem["detail"].as_str().unwrap().into()
    }
}
