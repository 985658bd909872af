//! Writes to a swarm: a service's count, and a config object that serves as its lease.
//!
//! An update replaces a service's whole spec, and bollard's types drop the fields that they do not know.
//! So specs stay raw JSON here, and no API version is named, which gives the engine's own with all its fields.

use reqwest::Method;
use reqwest::blocking::Client;
use serde_json::{Value, json};

use super::engine::{Engine, refusal};
use crate::cluster::{Claim, Lease, Version, WriteError, Writer, root_cause};

pub struct SwarmWriter {
    client: Client,
    url: String,
}

impl SwarmWriter {
    pub fn new(engine: &Engine) -> Result<Self, WriteError> {
        let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).tls_certs_only([]);
        let client = client.timeout(engine.timeout.duration()).pool_max_idle_per_host(0);
        let (client, url) = match engine.host.strip_prefix("unix://") {
            Some(socket) => (client.unix_socket(socket), "http://docker".to_owned()),
            None => (client, engine.host.replacen("tcp", "http", 1)),
        };
        Ok(Self { client: client.build().map_err(|error| WriteError::Refused(root_cause(&error)))?, url })
    }

    fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value, WriteError> {
        let unanswered = |error: reqwest::Error| WriteError::Unanswered(root_cause(&error));
        let mut request = self.client.request(method, format!("{}{path}", self.url));
        if let Some(body) = body {
            request = request.json(body);
        }
        let answer = request.send().map_err(unanswered)?;
        let (status, text) = (answer.status(), answer.text().map_err(unanswered)?);
        let json: Value = serde_json::from_str(&text).unwrap_or_default();
        let message = json["message"].as_str().unwrap_or(&text);
        if status.is_success() {
            Ok(json)
        } else if message.contains("update out of sequence") {
            // The engine reports a stale version as a fault of its own.
            Err(WriteError::Conflict)
        } else {
            Err(WriteError::of_status(status.as_u16(), refusal(status.as_u16(), message)))
        }
    }
}

fn lease_name(service: &Version) -> String {
    format!("cbr-lease-{}", service.object)
}

impl Writer for SwarmWriter {
    fn scale(&self, workload: &Version, count: u32) -> Result<(), WriteError> {
        let Version { object, revision } = workload;
        let mut service =
            self.send(Method::GET, &format!("/services/{object}"), None).map_err(WriteError::before_writing)?;
        let replicas = service.pointer_mut("/Spec/Mode/Replicated/Replicas");
        *replicas.ok_or(WriteError::Refused("it is not a replicated service".to_owned()))? = count.into();
        // The version is the one that was observed, so the engine refuses a spec that has changed since.
        self.send(Method::POST, &format!("/services/{object}/update?version={revision}"), Some(&service["Spec"]))
            .map(drop)
    }

    fn lease(&self, workload: &Version) -> Result<Option<Lease>, WriteError> {
        let config = match self.send(Method::GET, &format!("/configs/{}", lease_name(workload)), None) {
            Err(WriteError::Conflict) => return Ok(None),
            config => config?,
        };
        let label = |name: &str| config["Spec"]["Labels"][name].as_str().unwrap_or_default();
        let claim = Claim {
            holder: label("holder").to_owned(),
            renewed: label("renewed").parse().unwrap_or_default(),
            seconds: label("seconds").parse().unwrap_or_default(),
        };
        let object = config["ID"].as_str().unwrap_or_default().to_owned();
        Ok(Some(Lease { claim, version: Version { object, revision: config["Version"]["Index"].to_string() } }))
    }

    fn claim(&self, workload: &Version, claim: &Claim, over: Option<&Lease>) -> Result<(), WriteError> {
        // Only a config's labels can change, and its data, here "lease" in Base64, must not be empty.
        let labels = json!({"holder": claim.holder, "renewed": claim.renewed, "seconds": claim.seconds.to_string()});
        let spec = json!({"Name": lease_name(workload), "Labels": labels, "Data": "bGVhc2U="});
        let path = over.map_or("/configs/create".to_owned(), |Lease { version, .. }| {
            format!("/configs/{}/update?version={}", version.object, version.revision)
        });
        self.send(Method::POST, &path, Some(&spec)).map(drop)
    }

    fn release(&self, lease: &Lease) -> Result<(), WriteError> {
        self.send(Method::DELETE, &format!("/configs/{}", lease.version.object), None).map(drop)
    }
}
