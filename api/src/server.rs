//! Accepts connections, and puts around the routes what every request passes through.

use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::ConnectInfo;
use axum::http::{HeaderValue, Request, header};
use axum::response::Response;
use axum::serve::Listener;
use axum::{Router, middleware};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use rowlift_shared::App;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::csrf::CsrfLayer;

use crate::{Host, Web, dashboard, incoming, problem, rest};

/// How long requests may go on after the signal to stop.
const TIME_TO_FINISH: Duration = Duration::from_secs(10);

const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

pub async fn listen(address: &str) -> Result<TcpListener> {
    let advice = || format!("cannot listen on {address} (ROWLIFT_LISTEN sets another address)");
    TcpListener::bind(address).await.with_context(advice)
}

pub async fn serve(app: App, mut listener: TcpListener, host: Host, stop: CancellationToken) -> Result<()> {
    tracing::info!("the dashboard and the API are at http://{}", TcpListener::local_addr(&listener)?);
    // axum's own loop would wait for a request's head for ever.
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(app.config.limits.upload_timeout);
    let web = Web { app, host: host.into(), watchers: Default::default(), stop: stop.clone() };
    let (routes, connections) = (TowerToHyperService::new(routes(web)), GracefulShutdown::new());
    while let Some((socket, peer)) = stop.run_until_cancelled(Listener::accept(&mut listener)).await {
        // It fails only on a socket that is closed already.
        let _ = socket.set_nodelay(true);
        let routes = routes.clone();
        let service = service_fn(move |mut request: Request<_>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            routes.call(request)
        });
        tokio::spawn(connections.watch(http.serve_connection(TokioIo::new(socket), service)));
    }
    drop(listener);
    if tokio::time::timeout(TIME_TO_FINISH, connections.shutdown()).await.is_err() {
        tracing::warn!("some requests were cut off");
    }
    Ok(())
}

fn routes(web: Web) -> Router {
    // The last layer is the outermost.
    (rest::routes().merge(dashboard::routes()))
        .layer(CatchPanicLayer::new())
        .layer(CsrfLayer::new())
        .layer(middleware::from_fn(incoming::refuse_nul))
        .layer(middleware::from_fn(problem::present))
        .layer(middleware::map_request_with_state(web.app.config.limits.upload_timeout, incoming::pace))
        .layer(middleware::map_response(harden))
        .with_state(web)
}

async fn harden(mut response: Response) -> Response {
    let defaults = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // With no-referrer, a form's Origin would be null, and the test for cross-site requests needs it.
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in defaults {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
