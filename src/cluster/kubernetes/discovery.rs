//! Which kinds of workload and autoscaler a cluster has.

use futures::future::join_all;
use kube::core::ApiResource;
use serde_json::Value;

use super::api::{Api, Failure, qualified, resource};
use super::workload::{BUILT_IN, Kind, USUAL_COUNT};

/// The kinds that differ from one cluster to the next.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Catalogue {
    /// Deployments, StatefulSets, and then custom kinds.
    pub kinds: Vec<Kind>,
    /// KEDA's, where it is installed.
    pub scaled_objects: Option<ApiResource>,
}

/// Asks for all API groups at once. A server older than 1.27 cannot tell, and shows only built-in kinds.
pub async fn discover(api: &Api) -> Result<Catalogue, Failure> {
    let groups = api.in_time(api.client.list_api_groups_aggregated()).await?;
    let (mut custom, mut scaled_objects) = (Vec::<ApiResource>::new(), None);
    for group in groups.items {
        let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
        // The preferred version comes first.
        for version in group.versions {
            for found in version.resources {
                let scales = found.subresources.iter().any(|sub| sub.subresource.as_deref() == Some("scale"));
                let kind = found.response_kind.and_then(|kind| kind.kind).unwrap_or_default();
                let plural = found.resource.unwrap_or_default();
                let resource = resource(&name, version.version.as_deref().unwrap_or_default(), &kind, &plural);
                let is_new = || custom.iter().all(|known| qualified(known) != qualified(&resource));
                if name == "keda.sh" && kind == "ScaledObject" {
                    scaled_objects.get_or_insert(resource);
                } else if scales && name != BUILT_IN && found.scope.as_deref() == Some("Namespaced") && is_new() {
                    custom.push(resource);
                }
            }
        }
    }
    let built_in = [("Deployment", "deployments"), ("StatefulSet", "statefulsets")]
        .map(|(kind, plural)| Kind { resource: resource(BUILT_IN, "v1", kind, plural), count: USUAL_COUNT.to_owned() });
    let custom = join_all(custom.into_iter().map(|resource| custom_kind(api, resource))).await;
    Ok(Catalogue { kinds: built_in.into_iter().map(Ok).chain(custom).collect::<Result<_, _>>()?, scaled_objects })
}

/// Reads from its definition where a kind keeps its count, and assumes the usual place if it may not.
async fn custom_kind(api: &Api, resource: ApiResource) -> Result<Kind, Failure> {
    let path = format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}", qualified(&resource));
    let definition = match api.get::<Value>(&path).await {
        Err(failure) if failure.has_code(403) || failure.has_code(404) => Value::Null,
        definition => definition?,
    };
    let mut versions = definition["spec"]["versions"].as_array().into_iter().flatten();
    let version = versions.find(|version| version["name"] == *resource.version);
    let dotted = version.and_then(|version| version["subresources"]["scale"]["specReplicasPath"].as_str());
    Ok(Kind { count: dotted.map_or(USUAL_COUNT.to_owned(), |dotted| dotted.replace('.', "/")), resource })
}
