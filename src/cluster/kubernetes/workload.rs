//! Objects with a replica count: Deployments, StatefulSets and custom kinds with a scale subresource.

use kube::Resource;
use kube::core::ApiResource;
use serde::Deserialize;
use serde_json::Value;

use super::objects::Object;
use super::pod::Pod;
use crate::cluster::Version;
use crate::input::InputError;
use crate::settings::WorkloadSettings;
use crate::situation::MAX_REPLICAS;

/// Where built-in kinds and most others keep their count.
pub const USUAL_COUNT: &str = "/spec/replicas";

/// The API group of Deployments and StatefulSets.
pub const BUILT_IN: &str = "apps";

/// A kind of workload.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Kind {
    pub resource: ApiResource,
    /// A JSON pointer to the desired count.
    pub count: String,
}

/// One workload. Custom kinds share no schema, so each field is taken only if it has the usual shape.
#[derive(Debug, Clone)]
pub struct Workload {
    pub object: Object<()>,
    pub kind: String,
    pub group: String,
    pub version: Version,
    /// `None` for a custom object that does not state it.
    pub desired: Option<u32>,
    pub template: Pod,
    pub annotated: Result<WorkloadSettings, InputError>,
    pub recreates: bool,
    /// Its controller reports replicas of an older version.
    pub has_outdated: bool,
    /// Its controller reports that a quota refused a pod.
    pub refused_by_quota: bool,
}

impl Workload {
    pub fn read(kind: &Kind, object: Object<Value, Value>) -> Self {
        let Object { metadata, spec, status } = object;
        let object = Object { metadata, ..Object::default() };
        let count = |value: &Value| value.as_u64().map(|count| count.min(MAX_REPLICAS.into()) as u32);
        let stated = kind.count.strip_prefix("/spec").and_then(|pointer| spec.pointer(pointer)).and_then(count);
        // Built-in kinds and Argo Rollouts leave out counts of zero in their status, and default to one replica.
        let conventional = kind.resource.group == BUILT_IN || kind.resource.kind == "Rollout";
        let updated = count(&status["updatedReplicas"]).or(conventional.then_some(0));
        let mut messages = status["conditions"].as_array().into_iter().flatten().map(|condition| &condition["message"]);
        let collection = Object::<()>::url_path(&kind.resource, Some(object.namespace()));
        Self {
            kind: kind.resource.kind.clone(),
            group: kind.resource.group.clone(),
            version: Version {
                object: format!("{collection}/{}", object.name()),
                revision: object.metadata.resource_version.clone().unwrap_or_default(),
            },
            desired: stated.or(conventional.then_some(1)),
            template: Pod::deserialize(&spec["template"]).unwrap_or_default(),
            annotated: WorkloadSettings::from_annotations("annotations", object.metadata.annotations.iter().flatten()),
            recreates: spec["strategy"]["type"] == "Recreate",
            has_outdated: updated.zip(count(&status["replicas"])).is_some_and(|(updated, all)| updated < all),
            refused_by_quota: messages
                .any(|message| message.as_str().is_some_and(|text| text.contains("exceeded quota"))),
            object,
        }
    }
}
