//! The HTTP API: credentials, patience, size limits, and errors that hold no secret.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Certificate, Identity, Method, Request, Response, StatusCode, Url};
use serde::de::{DeserializeOwned, IgnoredAny};

use super::answer::{Envelope, Results, Series};
use super::promql::{Grid, Selector};
use super::{Error, PrometheusSettings, Secret};
use crate::input::{Validate, read_text};
use crate::units::Seconds;

/// The limit of one answer, after decompression. A range query that exceeds it is halved.
const MAX_ANSWER_BYTES: usize = 64 << 20;
/// The limit of a token, password or certificate file.
const MAX_CREDENTIAL_BYTES: usize = 1 << 20;
/// How much of a server's message is repeated.
const MAX_MESSAGE_CHARS: usize = 300;
/// A range query is not halved below this many steps.
const MIN_RANGE_STEPS: usize = 30;

/// How long to wait for a server that is slow or busy.
#[derive(Debug, Clone, Copy)]
pub struct Patience {
    timeout: Seconds,
    retries: u32,
    longest_pause: Duration,
}

impl Patience {
    /// The next round will try again anyway.
    const LIVE: Self = Self { timeout: Seconds(10.0), retries: 1, longest_pause: Duration::from_secs(2) };
    /// A long fetch is worth waiting for.
    pub const HISTORY: Self = Self { timeout: Seconds(120.0), retries: 5, longest_pause: Duration::from_mins(1) };
}

/// A time span in Unix seconds, for looking things up in the index.
pub type Span = std::ops::RangeInclusive<i64>;

#[derive(Debug, Clone)]
pub struct Client {
    http: reqwest::Client,
    endpoint: Arc<Endpoint>,
    patience: Patience,
}

#[derive(Debug)]
struct Endpoint {
    /// It may hold a user, a password or a key in its query.
    url: Secret,
    address: String,
    settings: PrometheusSettings,
    headers: HeaderMap,
}

impl Client {
    pub fn new(settings: &PrometheusSettings) -> Result<Self, Error> {
        settings.validate().map_err(|invalid| Error::setting(&invalid.field, invalid.cause))?;
        let text = settings.url.clone().ok_or_else(|| Error::setting("url", "pass --prometheus URL"))?;
        let url = Url::parse(text.expose()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| Error::setting("url", "write it like http://localhost:9090"))?;
        if settings.user.is_none() && (settings.password.is_some() || settings.password_file.is_some()) {
            return Err(Error::setting("user", "a password needs its user"));
        }
        let builder = reqwest::Client::builder()
            .user_agent(concat!("cbr/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            // Compressing costs a server more time than it saves on any network short of a slow one.
            .gzip(!is_loopback(&url));
        let http = with_tls(builder, &url, settings)?.build().map_err(|error| Error::setting("cert", root(&error)))?;
        let endpoint =
            Endpoint { url: text, address: public(&url), settings: settings.clone(), headers: headers(settings)? };
        let client = Self { http, endpoint: Arc::new(endpoint), patience: Patience::LIVE };
        client.request(&Method::GET, "query", &[]).map(|_| client)
    }

    pub fn address(&self) -> &str {
        &self.endpoint.address
    }

    pub fn with_patience(&self, patience: Patience) -> Self {
        Self { patience, ..self.clone() }
    }

    /// Evaluates `query` at `time`, or at the server's own present, which no clock skew can miss.
    pub async fn instant(&self, query: &str, time: Option<i64>) -> Result<Vec<Series>, Error> {
        let mut parameters = vec![("query", query.to_owned())];
        parameters.extend(time.map(|time| ("time", time.to_string())));
        Ok(self.call::<Results>(Method::POST, "query", &parameters).await?.result)
    }

    /// Like [`Self::instant`], and no series without a query.
    pub async fn instant_if_any(&self, query: Option<String>, time: Option<i64>) -> Result<Vec<Series>, Error> {
        match query {
            Some(query) => self.instant(&query, time).await,
            None => Ok(Vec::new()),
        }
    }

    /// Evaluates `query` on `grid` and hands each series to `take`, in several pieces if it is too large for one.
    pub async fn range(&self, query: &str, grid: Grid, mut take: impl FnMut(&Series)) -> Result<(), Error> {
        let mut waiting = vec![grid];
        while let Some(grid) = waiting.pop() {
            let [start, end, step] = [grid.start, grid.end(), grid.step].map(|number| number.to_string());
            let parameters = [("query", query.to_owned()), ("start", start), ("end", end), ("step", step)];
            match self.call::<Results>(Method::POST, "query_range", &parameters).await {
                Err(Error::TooLarge(_)) if grid.len > MIN_RANGE_STEPS => {
                    waiting.extend(grid.chunks(grid.len.div_ceil(2)).rev());
                }
                answer => answer?.result.iter().for_each(&mut take),
            }
        }
        Ok(())
    }

    /// Asks the index, which reads no samples: `path` is `labels`, `series` or `label/NAME/values`.
    pub async fn lookup<T>(&self, path: &str, selector: &Selector, span: &Span) -> Result<Vec<T>, Error>
    where
        T: DeserializeOwned,
    {
        let parameters =
            [("match[]", selector.to_string()), ("start", span.start().to_string()), ("end", span.end().to_string())];
        self.call(if path.starts_with("label/") { Method::GET } else { Method::POST }, path, &parameters).await
    }

    pub async fn label_values(&self, label: &str, selector: &Selector, span: &Span) -> Result<Vec<String>, Error> {
        self.lookup(&format!("label/{label}/values"), selector, span).await
    }

    async fn call<T>(&self, method: Method, path: &str, parameters: &[(&str, String)]) -> Result<T, Error>
    where
        T: DeserializeOwned + Default,
    {
        let mut attempt = 0;
        loop {
            let request = self.request(&method, path, parameters)?;
            let secrets = self.secrets_of(&request);
            let response = self.http.execute(request).await.map_err(|error| self.broken(&error))?;
            match self.pause_before_retry(&response, attempt) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return self.read(response, &secrets).await,
            }
            attempt += 1;
        }
    }

    fn request(&self, method: &Method, path: &str, parameters: &[(&str, String)]) -> Result<Request, Error> {
        let Endpoint { url, settings, headers, .. } = &*self.endpoint;
        let mut url = Url::parse(url.expose()).map_err(|error| Error::setting("url", error))?;
        url.set_path(&format!("{}/api/v1/{path}", url.path().trim_end_matches('/')));
        let mut request = self.http.request(method.clone(), url).timeout(self.timeout().duration());
        request = if method == Method::GET { request.query(parameters) } else { request.form(parameters) };
        if let Some(token) = credential("token_file", settings.token.as_ref(), settings.token_file.as_ref())? {
            request = request.bearer_auth(token);
        } else if let Some(user) = &settings.user {
            let password = credential("password_file", settings.password.as_ref(), settings.password_file.as_ref())?;
            request = request.basic_auth(user, password);
        }
        let unfit = |_| Error::setting("token", "it holds characters that a header cannot carry");
        request.headers(headers.clone()).build().map_err(unfit)
    }

    /// Whatever `request` carries that a server's message must not repeat.
    fn secrets_of(&self, request: &Request) -> Vec<String> {
        let sensitive = request.headers().values().filter(|value| value.is_sensitive());
        let words = sensitive.filter_map(|value| value.to_str().ok()?.rsplit(' ').next()).map(str::to_owned);
        let Endpoint { url, settings, .. } = &*self.endpoint;
        let mut secrets: Vec<_> = words.collect();
        secrets.extend(credential("", settings.password.as_ref(), settings.password_file.as_ref()).ok().flatten());
        if let Ok(url) = Url::parse(url.expose()) {
            secrets.extend(url.password().map(str::to_owned));
            secrets.extend(url.query_pairs().map(|(_, value)| value.into_owned()));
        }
        // A tenant such as "1" is no secret, and hiding it would garble every message.
        secrets.retain(|secret| secret.len() > 3);
        secrets
    }

    fn timeout(&self) -> Seconds {
        self.endpoint.settings.timeout.unwrap_or(self.patience.timeout)
    }

    fn pause_before_retry(&self, response: &Response, attempt: u32) -> Option<Duration> {
        let is_passing = matches!(response.status().as_u16(), 429 | 502..=504);
        let asked = response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let pause = asked.map_or(Duration::from_millis(250 << attempt), Duration::from_secs);
        (is_passing && attempt < self.patience.retries && pause <= self.patience.longest_pause).then_some(pause)
    }

    fn broken(&self, error: &reqwest::Error) -> Error {
        if error.is_timeout() {
            return Error::Slow(self.timeout());
        }
        let cause = std::error::Error::source(error).map_or_else(|| "the request failed".to_owned(), root);
        Error::Unreachable { address: self.address().to_owned(), cause }
    }

    async fn read<T>(&self, mut response: Response, secrets: &[String]) -> Result<T, Error>
    where
        T: DeserializeOwned + Default,
    {
        let quote = |message: &str| {
            let hidden = secrets.iter().fold(message.to_owned(), |text, secret| text.replace(secret, "<secret>"));
            hidden.chars().take(MAX_MESSAGE_CHARS).collect::<String>()
        };
        let not_the_api = |cause: &str| Error::NotTheApi { address: self.address().to_owned(), cause: cause.into() };
        let status = response.status();
        match status.as_u16() {
            300..=399 => {
                let location = response.headers().get(header::LOCATION).and_then(|value| value.to_str().ok());
                let url = location.and_then(|location| response.url().join(location).ok());
                return Err(Error::Redirected(url.map_or_else(|| "nowhere".into(), |url| quote(&public(&url)))));
            }
            code @ (401 | 403) => return Err(Error::Denied(code)),
            404 => return Err(not_the_api("HTTP 404")),
            429 => return Err(Error::Throttled),
            _ => {}
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.broken(&error))? {
            if body.len() + chunk.len() > MAX_ANSWER_BYTES {
                return Err(Error::TooLarge(format!("its answer exceeds {} MiB", MAX_ANSWER_BYTES >> 20)));
            }
            body.extend_from_slice(&chunk);
        }
        if !status.is_success() {
            let message = serde_json::from_slice::<Envelope<IgnoredAny>>(&body).ok().map(|answer| quote(&answer.error));
            return Err(failure(status, message));
        }
        // Serde's message may quote the body, which need not come from Prometheus.
        let answer: Envelope<T> = serde_json::from_slice(&body).map_err(|_| not_the_api("it sent other data"))?;
        match answer.partial() {
            _ if answer.status != "success" => Err(Error::Rejected(quote(&answer.error))),
            Some(why) => Err(Error::Partial(quote(why))),
            None => Ok(answer.data.unwrap_or_default()),
        }
    }
}

/// The error for a status that is no success, with the API's own `message` if there is one.
fn failure(status: StatusCode, message: Option<String>) -> Error {
    const LIMITS: [&str; 4] = ["too many samples", "exceeded maximum resolution", "exceeds the limit", "err-mimir-max"];
    match (status.as_u16(), message) {
        (_, Some(message)) if LIMITS.iter().any(|limit| message.contains(limit)) => Error::TooLarge(message),
        (400 | 422, Some(message)) => Error::Rejected(message),
        (code, message) => Error::Failed {
            status: code,
            message: message.unwrap_or_else(|| status.canonical_reason().unwrap_or("no reason given").to_owned()),
        },
    }
}

/// `url` without its user, password and query.
fn public(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

fn is_loopback(url: &Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

/// The innermost cause. The outer errors only repeat the URL.
fn root(error: &(dyn std::error::Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root)
}

fn read_file(field: &str, path: &Path) -> Result<String, Error> {
    read_text(path, MAX_CREDENTIAL_BYTES).map_err(|error| Error::setting(field, error))
}

fn credential(field: &str, given: Option<&Secret>, file: Option<&PathBuf>) -> Result<Option<String>, Error> {
    match file {
        Some(path) => Ok(Some(read_file(field, path)?.trim_end_matches(['\r', '\n']).to_owned())),
        None => Ok(given.map(|secret| secret.expose().to_owned())),
    }
}

fn headers(settings: &PrometheusSettings) -> Result<HeaderMap, Error> {
    let parse = |(name, value): (&String, &Secret)| {
        let unfit = || Error::setting("headers", "a name or a value holds characters that a header cannot carry");
        let mut value = HeaderValue::from_str(value.expose()).map_err(|_| unfit())?;
        value.set_sensitive(true);
        Ok((HeaderName::try_from(name).map_err(|_| unfit())?, value))
    };
    settings.headers.iter().map(parse).collect()
}

fn with_tls(
    mut builder: reqwest::ClientBuilder,
    url: &Url,
    settings: &PrometheusSettings,
) -> Result<reqwest::ClientBuilder, Error> {
    if let Some(path) = &settings.ca {
        let roots = Certificate::from_pem_bundle(read_file("ca", path)?.as_bytes()).unwrap_or_default();
        if roots.is_empty() {
            return Err(Error::setting("ca", format!("{} holds no PEM certificate", path.display())));
        }
        builder = builder.tls_certs_only(roots);
    } else if url.scheme() == "http" {
        // Loading the system's certificates takes time, and fails in an image that has none.
        builder = builder.tls_certs_only([]);
    }
    match (&settings.cert, &settings.key) {
        (None, None) => Ok(builder),
        (None, Some(_)) => Err(Error::setting("cert", "a key needs its certificate")),
        (Some(cert), key) => {
            let key = key.as_ref().map(|path| read_file("key", path)).transpose()?.unwrap_or_default();
            let identity = Identity::from_pem(format!("{}\n{key}", read_file("cert", cert)?).as_bytes());
            Ok(builder.identity(identity.map_err(|_| Error::setting("cert", "give a PEM certificate and its key"))?))
        }
    }
}
