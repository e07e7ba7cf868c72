//! `/metrics` and `/health`, on a thread of their own so that a worker that hangs is seen to.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::time::Duration;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use tokio::sync::watch::Receiver;

use super::status::Status;
use crate::console;

/// A worker updates its status several times a second.
const HUNG: Duration = Duration::from_secs(30);

/// A port alone is on loopback.
pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let on_loopback = text.trim_start_matches(':').parse().ok().map(|port| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback.or_else(|| text.to_socket_addrs().ok()?.next()).ok_or("write a port, or an address such as 0.0.0.0:9464")
}

fn health(status: &Status) -> (StatusCode, String) {
    match &status.trouble {
        _ if status.updated.elapsed() > HUNG => (StatusCode::SERVICE_UNAVAILABLE, "it has stopped making progress\n".to_owned()),
        Some(trouble) => (StatusCode::SERVICE_UNAVAILABLE, format!("{trouble}\n")),
        None => (StatusCode::OK, "ok\n".to_owned()),
    }
}

pub fn serve(address: SocketAddr, status: Receiver<Status>) -> Result<(), String> {
    let listen = || {
        let (listener, runtime) =
            (TcpListener::bind(address)?, tokio::runtime::Builder::new_current_thread().enable_all().build()?);
        listener.set_nonblocking(true)?;
        console::note(&format!("metrics are at http://{}/metrics, beside /health", listener.local_addr()?));
        std::io::Result::Ok((runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?, runtime))
    };
    let (listener, runtime) = listen().map_err(|error| format!("cannot listen at {address}: {error}"))?;
    let for_health = status.clone();
    let routes = Router::new()
        .route("/metrics", get(async move || ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], status.borrow().metrics())))
        .route("/health", get(async move || health(&for_health.borrow())));
    std::thread::spawn(move || runtime.block_on(async { axum::serve(listener, routes).await }));
    Ok(())
}
