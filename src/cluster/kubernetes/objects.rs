//! The few fields of Kubernetes objects that advice needs. The rest is skipped as it is parsed.

use std::borrow::Cow;
use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, OwnerReference, Time};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::core::{ApiResource, DynamicResourceScope, ObjectMeta, Resource};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::settings::ANNOTATION_PREFIX;
use crate::situation::Resources;
use crate::units::{Bytes, Millicores, parse_quantity};

pub type Labels = BTreeMap<String, String>;

/// Any object, with as much of its spec and status as the two types name.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Object<Spec: Default, Status: Default = Skipped> {
    #[serde(deserialize_with = "lean_metadata")]
    pub metadata: ObjectMeta,
    pub spec: Spec,
    pub status: Status,
}

pub type Skipped = serde::de::IgnoredAny;

impl<Spec: Default, Status: Default> Object<Spec, Status> {
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.metadata.namespace.as_deref().unwrap_or_default()
    }

    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }

    pub fn labels(&self) -> &Labels {
        kube::ResourceExt::labels(self)
    }

    /// The uid of the object that manages this one.
    pub fn controller(&self) -> Option<&str> {
        let mut owners = self.metadata.owner_references.iter().flatten();
        owners.find(|owner| owner.controller == Some(true)).map(|owner| owner.uid.as_str())
    }
}

/// Leaves out managed fields and others' annotations, which are most of an object's bytes.
fn lean_metadata<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectMeta, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Lean {
        name: Option<String>,
        namespace: Option<String>,
        uid: Option<String>,
        resource_version: Option<String>,
        deletion_timestamp: Option<Time>,
        labels: Option<Labels>,
        annotations: Option<Labels>,
        owner_references: Option<Vec<OwnerReference>>,
    }
    let mut lean = Lean::deserialize(deserializer)?;
    if let Some(annotations) = &mut lean.annotations {
        annotations.retain(|key, _| key.starts_with(ANNOTATION_PREFIX));
    }
    Ok(ObjectMeta {
        name: lean.name,
        namespace: lean.namespace,
        uid: lean.uid,
        resource_version: lean.resource_version,
        deletion_timestamp: lean.deletion_timestamp,
        labels: lean.labels,
        annotations: lean.annotations.filter(|annotations| !annotations.is_empty()),
        owner_references: lean.owner_references,
        ..ObjectMeta::default()
    })
}

impl<Spec: Default, Status: Default> Resource for Object<Spec, Status> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.kind)
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.group)
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.version)
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.plural)
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

/// An amount in base units. One that cannot be read is unknown, so that it cannot fail a whole list.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(from = "Value")]
pub struct Quantity(pub Option<f64>);

impl From<Value> for Quantity {
    fn from(value: Value) -> Self {
        Self(value.as_str().map_or(value.as_f64(), |text| parse_quantity(text).ok()).filter(|amount| *amount >= 0.0))
    }
}

/// Requests, limits, capacity or use.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Amounts {
    pub cpu: Quantity,
    pub memory: Quantity,
    #[serde(rename = "ephemeral-storage")]
    pub storage: Quantity,
}

/// To request zero is to request nothing.
impl From<Amounts> for Resources {
    fn from(amounts: Amounts) -> Self {
        let positive = |quantity: Quantity| quantity.0.filter(|amount| *amount > 0.0);
        Self {
            cpu: positive(amounts.cpu).map(|cores| Millicores((cores * 1000.0).round().max(1.0))),
            memory: positive(amounts.memory).map(Bytes),
            storage: positive(amounts.storage).map(Bytes),
        }
    }
}

pub type ReplicaSet = Object<Skipped>;
pub type Node = Object<Skipped, NodeStatus>;
pub type Hpa = Object<HpaSpec, HpaStatus>;
pub type ScaledObject = Object<ScaledObjectSpec>;
pub type DisruptionBudget = Object<BudgetSpec>;
pub type Quota = Object<QuotaSpec, QuotaStatus>;
pub type VolumeClaim = Object<ClaimSpec>;
pub type Service = Object<ServiceSpec>;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct NodeStatus {
    pub capacity: Amounts,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ScaleTarget {
    pub api_version: String,
    /// KEDA lets it default to Deployment.
    pub kind: Option<String>,
    pub name: String,
}

impl ScaleTarget {
    /// Whether it can mean a kind of `group`. In doubt it can, since an autoscaler must not go unnoticed.
    pub fn may_be_in(&self, group: &str) -> bool {
        // Deployments once belonged to `extensions`.
        self.api_version.split_once('/').is_none_or(|(named, _)| named == group || named == "extensions")
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HpaSpec {
    pub scale_target_ref: ScaleTarget,
    pub min_replicas: Option<u32>,
    pub max_replicas: Option<u32>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HpaStatus {
    /// Zero until the controller has seen metrics.
    pub desired_replicas: u32,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ScaledObjectSpec {
    pub scale_target_ref: ScaleTarget,
    pub min_replica_count: Option<i64>,
    pub max_replica_count: Option<i64>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BudgetSpec {
    pub selector: Option<LabelSelector>,
    pub min_available: Option<IntOrString>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct QuotaSpec {
    pub scopes: Option<Skipped>,
    pub scope_selector: Option<Skipped>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct QuotaStatus {
    pub hard: BTreeMap<String, Quantity>,
    pub used: BTreeMap<String, Quantity>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimSpec {
    pub access_modes: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct ServiceSpec {
    pub selector: Labels,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn no_quantity_fails_its_object(text in "[-+0-9.eE]{0,8}(n|m|Ki|Mi|E|\\PC)?") {
            let amounts: Amounts = serde_json::from_value(serde_json::json!({"cpu": text, "memory": [text]}))?;
            prop_assert!(amounts.cpu.0.is_none_or(|cores| cores.is_finite() && cores >= 0.0));
            prop_assert!(amounts.memory.0.is_none());
        }
    }
}
