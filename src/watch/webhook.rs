//! Alertmanager's webhook: a firing alert starts a round at once, and may ask the step policy for a step.

use std::collections::BTreeMap;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use serde::Deserialize;
use subtle::ConstantTimeEq;

use super::http::refusal;
use super::{Board, Control};
use crate::advice::Direction;
use crate::prometheus::Secret;
use crate::text::printable;

/// The labels by which an alert asks for a step.
const WORKLOAD_LABEL: &str = "cbr_workload";
const STEP_LABEL: &str = "cbr_scale";
const LARGEST_BODY: usize = 4 << 20;
const SHORTEST_TOKEN: usize = 16;

/// The bearer token that a caller must show.
#[derive(Debug, Clone)]
pub struct Token(Secret);

/// The text is too weak for a token, or could not be sent in a header.
#[derive(Debug, thiserror::Error)]
#[error("a token must be one word of at least {SHORTEST_TOKEN} ASCII characters; `openssl rand -hex 16` makes one")]
pub struct BadToken;

impl Token {
    /// Reads a token as an editor or `echo` saves it.
    pub fn new(text: &str) -> Result<Self, BadToken> {
        let word = text.trim_start_matches('\u{feff}').trim();
        let is_sound = word.len() >= SHORTEST_TOKEN && word.bytes().all(|byte| byte.is_ascii_graphic());
        is_sound.then(|| Self(word.into())).ok_or(BadToken)
    }

    fn admits(&self, request: &Request) -> bool {
        let credentials =
            request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        credentials.is_some_and(|(scheme, shown)| {
            scheme.eq_ignore_ascii_case("bearer") && shown.as_bytes().ct_eq(self.0.expose().as_bytes()).into()
        })
    }
}

#[derive(Deserialize)]
struct Notification {
    alerts: Vec<Alert>,
}

#[derive(Deserialize)]
struct Alert {
    status: String,
    labels: BTreeMap<String, String>,
}

impl Alert {
    /// The workload and the direction, if it asks for a step.
    fn step(&self, board: &Board) -> Result<Option<(&str, Direction)>, String> {
        let way = match self.labels.get(STEP_LABEL).map(String::as_str) {
            None => return Ok(None),
            Some("up") => Direction::ScaleUp,
            Some("down") => Direction::ScaleDown,
            Some(other) => return Err(format!("{STEP_LABEL} is {other:?}, and must be up or down")),
        };
        let workload =
            self.labels.get(WORKLOAD_LABEL).ok_or(format!("{STEP_LABEL} needs the label {WORKLOAD_LABEL}"))?;
        match board.read().find(workload) {
            Some(_) => Ok(Some((workload, way))),
            None => Err(format!("no workload {workload:?} is watched")),
        }
    }
}

/// `POST /alerts`.
pub fn webhook(token: Token, board: Board, control: Control) -> Router {
    Router::new().route("/alerts", post(receive)).with_state((token, board, control))
}

async fn receive(State((token, board, control)): State<(Token, Board, Control)>, request: Request) -> Response {
    if !token.admits(&request) {
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        return (challenge, refusal(StatusCode::UNAUTHORIZED, "the bearer token is missing or wrong")).into_response();
    }
    let Ok(body) = axum::body::to_bytes(request.into_body(), LARGEST_BODY).await else {
        return refusal(StatusCode::PAYLOAD_TOO_LARGE, "the body is over 4 MiB; set max_alerts in the receiver");
    };
    let alerts = match serde_json::from_slice::<Notification>(&body) {
        Ok(notification) => notification.alerts,
        Err(error) => {
            return refusal(StatusCode::BAD_REQUEST, &format!("this is no Alertmanager notification: {error}"));
        }
    };
    // Alertmanager tries again after a 503.
    if let Some(fault) = board.read().fault() {
        return refusal(StatusCode::SERVICE_UNAVAILABLE, &fault);
    }
    let firing: Vec<_> = alerts.iter().filter(|alert| alert.status == "firing").collect();
    let (mut steps, mut faults) = (BTreeMap::new(), Vec::new());
    for alert in &firing {
        match alert.step(&board) {
            // Where alerts disagree, growing is the safer mistake.
            Ok(Some((workload, way))) if steps.get(workload) != Some(&Direction::ScaleUp) => {
                steps.insert(workload, way);
            }
            Ok(_) => {}
            Err(fault) => faults.push(fault),
        }
    }
    if !firing.is_empty() {
        control.alert(steps.into_iter().map(|(workload, way)| (workload.to_owned(), way)).collect());
    }
    let Some(fault) = faults.first() else { return StatusCode::ACCEPTED.into_response() };
    tracing::warn!("an alert was ignored: {}", printable(fault));
    refusal(StatusCode::UNPROCESSABLE_ENTITY, &format!("{fault}; the other alerts were taken"))
}
