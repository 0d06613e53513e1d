//! Headless Chromium, worked as a person would: by what the page says.

use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use fantoccini::elements::Element;
use fantoccini::error::CmdError;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::http::client::PASSWORD;
use crate::support::{PATIENCE, Process, Site, free_port, listening, until};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server --window-size=1280,2000 \
    --force-prefers-reduced-motion";

/// A browser keeps two cores busy, so several at once would only starve each other and the other tests.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

pub struct Browser<'a> {
    site: &'a Site,
    client: Client,
    runtime: Runtime,
    _driver: Process,
    _turn: MutexGuard<'static, ()>,
}

impl<'a> Browser<'a> {
    /// Adds a user, and signs in.
    pub fn signed_in(site: &'a Site) -> Browser<'a> {
        site.run_with_input("user add ana", PASSWORD).exited(0);
        let turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        let port = free_port();
        let driver =
            Process::spawn(Command::new("chromedriver").arg(format!("--port={port}")).env("TMPDIR", site.folder()));
        until("chromedriver listens", || listening(port));
        let mut flags: Vec<String> = FLAGS.split_whitespace().map(str::to_owned).collect();
        flags.push(format!("--user-data-dir={}", site.path("profile").display()));
        // Chromium does not start as root with its sandbox.
        flags.extend(nix::unistd::geteuid().is_root().then(|| "--no-sandbox".into()));
        let options = json!({"args": flags, "prefs": {"download.default_directory": site.folder()}});
        let runtime = Runtime::new().unwrap();
        let mut builder = ClientBuilder::new(HttpConnector::new());
        builder.capabilities([("goog:chromeOptions".into(), options)].into_iter().collect());
        let client = runtime.block_on(builder.connect(&format!("http://127.0.0.1:{port}"))).unwrap();
        let browser = Browser { site, client, runtime, _driver: driver, _turn: turn };
        browser.open("/");
        browser.fill("Name", "ana");
        browser.fill("Password", &format!("{PASSWORD}\n"));
        browser.sees("No imports yet");
        browser
    }

    pub fn open(&self, path: &str) {
        self.runtime.block_on(self.client.goto(&format!("http://127.0.0.1:{}{path}", self.site.port))).unwrap();
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.runtime.block_on(self.client.execute(&format!("return {expression}"), Vec::new())).unwrap_or_default()
    }

    /// What the page shows, on one line.
    pub fn text(&self) -> String {
        let text = self.evaluate("document.readyState == 'complete' ? document.body.innerText : ''");
        text.as_str().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn sees(&self, part: &str) {
        self.wait(part, || self.text().contains(part));
    }

    #[track_caller]
    fn wait(&self, what: &str, mut holds: impl FnMut() -> bool) {
        let start = Instant::now();
        while !holds() {
            assert!(start.elapsed() < PATIENCE, "waited in vain for {what} in: {}", self.text());
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
    }

    /// Pages change by themselves, so this tries until the element is there and takes the action.
    #[track_caller]
    fn with(&self, path: &str, action: impl AsyncFn(Element) -> Result<(), CmdError>) {
        let attempt = async || action(self.client.find(Locator::XPath(path)).await?).await;
        self.wait(path, || !self.text().is_empty() && self.runtime.block_on(attempt()).is_ok());
    }

    #[track_caller]
    pub fn press(&self, text: &str) {
        let path = format!("//main//*[self::a or self::button or self::summary][contains(., '{text}')][not(@hidden)]");
        self.with(&path, async |element| element.click().await);
    }

    #[track_caller]
    pub fn fill(&self, label: &str, text: &str) {
        self.with(&control(label), async |element| element.send_keys(text).await);
    }

    #[track_caller]
    pub fn choose(&self, label: &str, entry: &str) {
        self.with(&format!("{}/option[starts-with(., '{entry}')]", control(label)), async |entry| entry.click().await);
    }

    #[track_caller]
    pub fn upload(&self, name: &str, content: impl AsRef<[u8]>) {
        self.site.write(name, content);
        let path = self.site.path(name).display().to_string();
        self.with("//input[@type='file']", async |element| element.send_keys(&path).await);
    }

    /// The text of each element that a CSS selector finds.
    pub fn texts(&self, selector: &str) -> Value {
        self.evaluate(&format!("[...document.querySelectorAll('{selector}')].map(it => it.textContent)"))
    }

    /// Every control has a name for a screen reader, and the page fits a phone.
    #[track_caller]
    pub fn assert_usable(&self) {
        let controls = "[...document.querySelectorAll('input:not([type=hidden]), select')]";
        let nameless = self.evaluate(&format!("{controls}.filter(it => !it.labels.length && !it.ariaLabel).length"));
        let set_width = |width| self.runtime.block_on(self.client.set_window_size(width, 2000)).unwrap();
        set_width(375);
        let overflow = self.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth");
        set_width(1280);
        assert_eq!((nameless, overflow), (json!(0), json!(0)), "{}", self.text());
    }
}

fn control(label: &str) -> String {
    let is_labelled = format!("@aria-label='{label}' or parent::label/span='{label}' or @id=//label[.='{label}']/@for");
    format!("//*[self::input or self::select][{is_labelled}]")
}
