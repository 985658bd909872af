//! Metrics, health probes and advice over HTTP. Nothing here changes anything.

use std::io;
use std::net::{SocketAddr, TcpListener};

use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde::Serialize;

use super::{Board, gauges};
use crate::advice::Advice;

/// The read-only endpoints.
pub fn routes(board: Board) -> Router {
    Router::new()
        .route("/metrics", get(metrics))
        .route("/healthz", get(health))
        .route("/readyz", get(readiness))
        .route("/advice", get(fleet))
        .route("/advice/{*workload}", get(advice))
        .with_state(board)
}

/// Serves `routes` at `address` for as long as the process lives, and returns the address that it got.
pub fn serve(address: SocketAddr, routes: Router) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    let bound = listener.local_addr()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    std::thread::Builder::new()
        .name("http".to_owned())
        .spawn(move || runtime.block_on(axum::serve(listener, routes).into_future()))?;
    Ok(bound)
}

pub(super) fn refusal(status: StatusCode, error: &str) -> Response {
    (status, Json(serde_json::json!({ "error": error }))).into_response()
}

fn unavailable(error: &str) -> Response {
    refusal(StatusCode::SERVICE_UNAVAILABLE, error)
}

async fn metrics(State(board): State<Board>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, gauges::CONTENT_TYPE)], gauges::encode(board.read()))
}

/// An outage elsewhere is no reason to restart us, so only a stuck loop fails this.
async fn health(State(board): State<Board>) -> Response {
    if board.read().is_stuck() { unavailable("the loop is stuck") } else { "ok\n".into_response() }
}

async fn readiness(State(board): State<Board>) -> Response {
    board.read().fault().map_or_else(|| "ok\n".into_response(), |fault| unavailable(&fault))
}

async fn fleet(State(board): State<Board>) -> Response {
    #[derive(Serialize, Default)]
    struct Fleet<'a> {
        advice: Vec<&'a Advice>,
        blind: std::collections::BTreeMap<&'a str, &'a str>,
    }
    let notice = board.read();
    if let Some(fault) = notice.fault() {
        return unavailable(&fault);
    }
    let mut fleet = Fleet::default();
    for posted in &notice.posted {
        match &posted.blind {
            Some(why) => drop(fleet.blind.insert(&posted.advice.workload, why)),
            None => fleet.advice.push(&posted.advice),
        }
    }
    Json(fleet).into_response()
}

async fn advice(State(board): State<Board>, Path(workload): Path<String>) -> Response {
    let notice = board.read();
    let posted = notice.find(&workload);
    match (notice.fault().or_else(|| posted?.blind.clone()), posted) {
        (Some(fault), _) => unavailable(&fault),
        (None, Some(posted)) => Json(&posted.advice).into_response(),
        (None, None) => refusal(StatusCode::NOT_FOUND, &format!("no workload {workload:?} is watched")),
    }
}
