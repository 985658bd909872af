//! A proxy in front of a real server, for the faults and the credentials that it cannot be made to show.

use std::sync::{Arc, Mutex};

use crate::lab::http::{self, Answer, Request};
use crate::lab::prometheus::{Server, http};

/// What a [`Proxy`] answers in place of passing a request on.
#[derive(Debug, Clone)]
pub struct Fault(Answer, String);

impl Fault {
    pub fn of(status: u16, body: impl Into<String>) -> Self {
        Self((status, body.into()), String::new())
    }

    pub fn with_header(status: u16, line: &str) -> Self {
        Self((status, String::new()), format!("{line}\r\n"))
    }
}

type Rule = Box<dyn FnMut(&str) -> Option<Fault> + Send>;

/// Passes requests on, except where its rule finds a fault for the request's headers and body.
pub struct Proxy {
    pub url: String,
    rule: Arc<Mutex<Rule>>,
    _server: http::Server,
}

impl Proxy {
    pub fn before(server: &Server) -> Self {
        let rule = Arc::new(Mutex::<Rule>::new(Box::new(|_| None)));
        let (shared, upstream, client) = (Arc::clone(&rule), server.url(), http());
        let server = http::Server::with_headers(move |Request { method, target, headers, body }| {
            let fault = shared.lock().unwrap()(&format!("{}\n{}", headers.join("\n"), String::from_utf8_lossy(body)));
            let Fault(answer, headers) = fault.unwrap_or_else(|| {
                let request = client.request(method.parse().unwrap(), format!("{upstream}{target}"));
                let sent =
                    request.header("content-type", "application/x-www-form-urlencoded").body(body.clone()).send();
                let answer = sent.and_then(|response| Ok(Fault::of(response.status().as_u16(), response.text()?)));
                answer.unwrap_or_else(|_| Fault::of(502, ""))
            });
            (answer, headers)
        });
        Self { url: format!("http://{}", server.address), rule, _server: server }
    }

    pub fn set(&self, rule: impl FnMut(&str) -> Option<Fault> + Send + 'static) {
        *self.rule.lock().unwrap() = Box::new(rule);
    }
}
