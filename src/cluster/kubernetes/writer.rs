//! Writes to Kubernetes: a workload's scale subresource, its Lease, and an Event for each change.

use std::sync::Arc;

use jiff::Timestamp;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::Request;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::api::{Api, Failure};
use crate::cluster::{Claim, Lease, Version, WriteError, Writer};

/// Our name in `managedFields` and in Events.
const MANAGER: &str = "cbr";
/// The longest message that every Events API accepts, in bytes.
const LONGEST_MESSAGE: usize = 1024;

pub struct KubernetesWriter {
    pub api: Api,
    pub runtime: Arc<Runtime>,
}

impl From<Failure> for WriteError {
    fn from(failure: Failure) -> Self {
        match &failure {
            Failure::Refused { code, .. } => Self::of_status(*code, failure.to_string()),
            Failure::Broken(why) => Self::Unanswered(why.clone()),
        }
    }
}

/// The parts of a workload's path, `/apis/GROUP/VERSION/namespaces/NAMESPACE/PLURAL/NAME`.
struct Place<'a> {
    collection: Request,
    namespace: &'a str,
    name: &'a str,
    /// Free of the API version, so that every advisor finds the same Lease.
    lease: String,
}

impl<'a> Place<'a> {
    fn of(workload: &'a Version) -> Self {
        let (collection, name) = workload.object.rsplit_once('/').unwrap_or_default();
        let part = |index| collection.split('/').nth(index).unwrap_or_default();
        let hash = xxhash_rust::xxh3::xxh3_64(format!("{}/{}/{name}", part(2), part(6)).as_bytes());
        Self { collection: Request::new(collection), namespace: part(5), name, lease: format!("cbr-{hash:016x}") }
    }

    fn leases(&self) -> Request {
        Request::new(format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases", self.namespace))
    }
}

type Built = Result<axum::http::Request<Vec<u8>>, kube::core::request::Error>;

impl KubernetesWriter {
    fn send(&self, request: Built) -> Result<Value, WriteError> {
        let request = request.map_err(|error| WriteError::Refused(error.to_string()))?;
        Ok(self.runtime.block_on(self.api.in_time(self.api.client.request(request)))?)
    }

    fn create(&self, collection: &Request, object: &Value) -> Result<(), WriteError> {
        self.send(collection.create(&PostParams::default(), object.to_string().into())).map(drop)
    }

    /// How other objects refer to the workload.
    fn reference(&self, place: &Place) -> Result<Value, WriteError> {
        let object = self.send(place.collection.get(place.name, &kube::api::GetParams::default()))?;
        let uid = &object["metadata"]["uid"];
        Ok(json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "name": place.name, "uid": uid}))
    }
}

impl Writer for KubernetesWriter {
    fn scale(&self, workload: &Version, count: u32) -> Result<(), WriteError> {
        let place = Place::of(workload);
        let patch = json!({"metadata": {"resourceVersion": workload.revision}, "spec": {"replicas": count}});
        let params = PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() };
        self.send(place.collection.patch_subresource("scale", place.name, &params, &Patch::Merge(patch))).map(drop)
    }

    fn announce(&self, workload: &Version, message: &str) -> Result<(), WriteError> {
        let (place, now) = (Place::of(workload), format!("{:.0}", Timestamp::now()));
        let mut subject = self.reference(&place)?;
        subject["namespace"] = place.namespace.into();
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"generateName": "cbr-"},
            "involvedObject": subject,
            "type": "Normal",
            "reason": "Scaled",
            "message": message[..message.floor_char_boundary(LONGEST_MESSAGE)],
            "source": {"component": MANAGER},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        });
        self.create(&Request::new(format!("/api/v1/namespaces/{}/events", place.namespace)), &event)
    }

    fn lease(&self, workload: &Version) -> Result<Option<Lease>, WriteError> {
        let place = Place::of(workload);
        let lease = match self.send(place.leases().get(&place.lease, &kube::api::GetParams::default())) {
            Err(WriteError::Conflict) => return Ok(None),
            lease => lease?,
        };
        let text = |pointer| lease.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        let claim = Claim {
            holder: text("/spec/holderIdentity"),
            renewed: text("/spec/renewTime").parse().unwrap_or_default(),
            seconds: lease["spec"]["leaseDurationSeconds"].as_u64().unwrap_or_default() as u32,
        };
        let version = Version { object: workload.object.clone(), revision: text("/metadata/resourceVersion") };
        Ok(Some(Lease { claim, version }))
    }

    fn claim(&self, workload: &Version, claim: &Claim, over: Option<&Lease>) -> Result<(), WriteError> {
        let place = Place::of(workload);
        let mut lease = json!({
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            // Owned by the workload, so that it goes when that does.
            "metadata": {"name": place.lease, "ownerReferences": [self.reference(&place)?]},
            "spec": {
                "holderIdentity": claim.holder,
                "renewTime": format!("{:.6}", claim.renewed),
                "leaseDurationSeconds": claim.seconds,
            },
        });
        let Some(over) = over else { return self.create(&place.leases(), &lease) };
        lease["metadata"]["resourceVersion"] = over.version.revision.clone().into();
        self.send(place.leases().replace(&place.lease, &PostParams::default(), lease.to_string().into())).map(drop)
    }

    fn release(&self, lease: &Lease) -> Result<(), WriteError> {
        let place = Place::of(&lease.version);
        let unchanged = Preconditions { resource_version: Some(lease.version.revision.clone()), uid: None };
        self.send(place.leases().delete(&place.lease, &DeleteParams::default().preconditions(unchanged))).map(drop)
    }
}
