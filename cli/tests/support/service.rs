//! A service for a target's `notify`, which answers as a test tells it to and remembers what it was sent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use standardwebhooks::Webhook;
use tokio::runtime::Runtime;

use super::{Site, free_port};

pub const SIGNING_SECRET: &str = "whsec_c2lnbmluZyBrZXkgb2YgdGhlIHRlc3RzIQ==";

pub struct Service {
    pub url: String,
    record: Arc<Mutex<Record>>,
    _runtime: Runtime,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub id: String,
    pub body: String,
    /// 1 the first time that this id is seen.
    pub attempt: usize,
    pub at: Instant,
    is_signed: bool,
}

#[derive(Clone)]
pub struct Reply {
    status: u16,
    text: &'static str,
    header: Option<(&'static str, String)>,
    delay: Duration,
}

type Policy = Box<dyn Fn(&Request) -> Reply + Send>;

#[derive(Default)]
struct Record {
    policy: Option<Policy>,
    requests: Vec<Request>,
    accepted: BTreeSet<String>,
    in_flight: usize,
    most_in_flight: usize,
}

impl Request {
    pub fn row(&self) -> Value {
        serde_json::from_str::<Value>(&self.body).unwrap()["row"].take()
    }

    pub fn email(&self) -> String {
        self.row()["email"].as_str().unwrap_or_default().to_owned()
    }
}

impl Reply {
    pub fn of(status: u16) -> Reply {
        Reply { status, text: "", header: None, delay: Duration::ZERO }
    }

    pub fn saying(self, text: &'static str) -> Reply {
        Reply { text, ..self }
    }

    pub fn with(self, name: &'static str, value: &str) -> Reply {
        Reply { header: Some((name, value.into())), ..self }
    }

    pub fn after_ms(self, delay: u64) -> Reply {
        Reply { delay: Duration::from_millis(delay), ..self }
    }
}

impl Service {
    /// Accepts everything until told otherwise, and gives the site's processes its secret as `GRANTS_SECRET`.
    pub fn start(site: &mut Site) -> Service {
        site.set("GRANTS_SECRET", SIGNING_SECRET);
        let (record, port) = (Arc::<Mutex<Record>>::default(), free_port());
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind(("127.0.0.1", port))).unwrap();
        let routes = axum::Router::new().fallback(take).with_state(record.clone());
        runtime.spawn(axum::serve(listener, routes).into_future());
        Service { url: format!("http://127.0.0.1:{port}/grants"), record, _runtime: runtime }
    }

    pub fn answer(&self, policy: impl Fn(&Request) -> Reply + Send + 'static) {
        self.record.lock().unwrap().policy = Some(Box::new(policy));
    }

    pub fn requests(&self) -> Vec<Request> {
        self.record.lock().unwrap().requests.clone()
    }

    /// The emails of the rows that it has accepted.
    pub fn accepted(&self) -> BTreeSet<String> {
        self.record.lock().unwrap().accepted.clone()
    }

    pub fn most_in_flight(&self) -> usize {
        self.record.lock().unwrap().most_in_flight
    }

    /// It has accepted this many rows, every request was signed, and each row came under one id of its own.
    #[track_caller]
    pub fn assert_granted(&self, rows: usize) {
        assert_eq!(self.accepted().len(), rows, "rows accepted");
        let mut ids = BTreeMap::new();
        for request in self.requests() {
            assert!(request.is_signed, "{request:?}");
            assert_eq!(*ids.entry(request.email()).or_insert(request.id.clone()), request.id);
        }
        assert_eq!(ids.values().collect::<BTreeSet<_>>().len(), ids.len(), "different ids");
    }
}

async fn take(State(record): State<Arc<Mutex<Record>>>, headers: HeaderMap, body: String) -> Response {
    let is_signed = Webhook::new(SIGNING_SECRET).unwrap().verify(body.as_bytes(), &headers).is_ok();
    let id = headers.get("webhook-id").map_or("", |id| id.to_str().unwrap()).to_owned();
    let (reply, email) = {
        let mut record = record.lock().unwrap();
        let attempt = 1 + record.requests.iter().filter(|earlier| earlier.id == id).count();
        let request = Request { id, body, attempt, at: Instant::now(), is_signed };
        record.in_flight += 1;
        record.most_in_flight = record.most_in_flight.max(record.in_flight);
        record.requests.push(request.clone());
        (record.policy.as_ref().map_or(Reply::of(200), |policy| policy(&request)), request.email())
    };
    // A task of its own, because a real service goes on with a request whose sender has hung up.
    let work = tokio::spawn(async move {
        tokio::time::sleep(reply.delay).await;
        let mut record = record.lock().unwrap();
        record.in_flight -= 1;
        record.accepted.extend((reply.status / 100 == 2).then_some(email));
    });
    work.await.unwrap();
    (StatusCode::from_u16(reply.status).unwrap(), reply.header.map(|header| [header]), reply.text).into_response()
}
