use proptest::prelude::*;

use super::*;
use crate::units::{Bytes, Millicores};

fn resources(cores: f64, gib: f64) -> Resources {
    Resources { cpu: Some(Millicores::from_cores(cores)), memory: Some(Bytes::from_gib(gib)), storage: None }
}

fn named(name: &str) -> Node {
    Node { type_name: Some(name.to_owned()), ..Node::default() }
}

fn path(taxonomies: &Taxonomies, node: &Node) -> String {
    taxonomies.node(node).unwrap().path().join(" ")
}

fn from_file(name: &str, text: &str) -> Result<Taxonomies, InputError> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    Taxonomies::resolve(Some(folder.path()))
}

#[test]
fn each_built_in_file_places_the_layer_that_it_is_listed_under() {
    for provider in Provider::built_in() {
        assert_eq!(provider.tree().places, provider.places, "{}", provider.name);
    }
}

#[test]
fn nodes_are_placed_by_their_names() {
    for (name, expected) in [
        ("m5.xlarge", "4-core general ec2 m5.*"),
        ("t3a.nano", "0.125-core burstable ec2 t3a.*"),
        ("C7gn.12xlarge", "48-core compute ec2 c7gn.*"),
        ("r7i.metal-48xl", "192-core memory ec2 r7i.*"),
        ("inf2.8xlarge", "32-core accelerated ec2 inf2.*"),
        ("m2.xlarge", "2-core memory ec2 m2.*"),
        ("c1.medium", "2-core compute ec2 c1.*"),
        ("im4gn.large", "2-core storage ec2 im4gn.*"),
        ("q12z.96xlarge", "384-core general ec2 q12z.*"),
        ("e2-micro", "0.25-core burstable gce e2-*"),
        ("n2d-highmem-16", "16-core memory gce n2d-highmem-*"),
        ("c3-standard-8-lssd", "8-core general gce c3-standard-*-lssd"),
        ("n2-custom-6-20480", "6-core general gce n2-custom-*-20480"),
        ("a2-highgpu-4g", "48-core accelerated gce a2-highgpu-*"),
        ("a2-megagpu-16g", "96-core accelerated gce a2-megagpu-*"),
        ("Standard_D4s_v5", "4-core general azure standard_d*s_v5"),
        ("Standard_DS3_v2", "4-core general azure standard_ds*_v2"),
        ("Standard_D13_v2", "8-core memory azure standard_d*_v2"),
        ("Standard_NC24ads_A100_v4", "24-core accelerated azure standard_nc*ads_a100_v4"),
        ("rack-7", "unknown size general rack-7"),
    ] {
        assert_eq!(path(&Taxonomies::default(), &named(name)), expected);
    }
}

#[test]
fn a_type_that_no_rule_knows_is_placed_by_its_resources() {
    let node = Node { resources: resources(32.0, 512.0), ..named("rack-7") };
    assert_eq!(path(&Taxonomies::default(), &node), "32-core memory rack-7");
    assert_eq!(Taxonomies::default().node(&Node::default()), None);
}

#[test]
fn gears_and_requests_share_one_ladder() {
    let cores = |name: Option<&str>, resources| {
        let container = Container { type_name: name.map(str::to_owned), resources, ..Container::default() };
        Taxonomies::default().container(&container).unwrap().cores.unwrap()
    };
    let sizes =
        ["pico", "small.highcpu", "bluemix/small", "2x-large"].map(|name| cores(Some(name), Resources::default()));
    assert_eq!(sizes.map(Some), [0.031_25, 0.25, 0.5, 8.0].map(Some));
    assert_eq!(Some(cores(None, resources(0.5, 1.0))), Some(0.5));
}

#[test]
fn the_advised_node_is_of_the_same_family_and_has_room() {
    let advised = |cores, gib, like| Taxonomies::default().node_with_room_for(&resources(cores, gib), &named(like));
    assert_eq!(advised(0.5, 0.5, "m5.xlarge").unwrap(), "m5.xlarge");
    assert_eq!(advised(4.0, 1.0, "m5.xlarge").unwrap(), "m5.2xlarge");
    assert_eq!(advised(1.0, 20.0, "c5.large").unwrap(), "c5.4xlarge");
    assert_eq!(advised(6.0, 8.0, "Standard_D2s_v5").unwrap(), "Standard_D8s_v5");
    assert_eq!(advised(1.0, 1.0, "t3.small").unwrap(), "t3.large");
    // No such types are sold.
    assert_eq!(advised(12.0, 1.0, "t3.small"), None);
    assert_eq!(advised(1.5, 1.0, "e2-small"), None);
    assert_eq!(advised(12.0, 1.0, "p3.2xlarge"), None);
    assert_eq!(advised(900.0, 1.0, "n2-standard-4"), None);
    assert_eq!(advised(1.0, 1.0, "rack-7"), None);
}

#[test]
fn a_folder_extends_the_built_in_taxonomies_or_replaces_one() {
    let text = "places: nodes\nsizes: {'{n}u': {cpu: 16}}\ntree: [{specialization: storage, names: ['Rack-{size}']}]";
    let extended = from_file("basement.yaml", text).unwrap();
    assert_eq!(path(&extended, &named("rack-2u")), "32-core storage basement rack-*");
    assert_eq!(path(&extended, &named("m5.large")), "2-core general ec2 m5.*");
    assert_ne!(extended.fingerprint(), Taxonomies::default().fingerprint());
    assert_eq!(path(&from_file("EC2.YML", text).unwrap(), &named("m5.large")), "unknown size general m5.large");
}

#[test]
fn a_bad_taxonomy_is_refused_with_its_cause() {
    for (rest, cause) in [
        ("tree: [{specialization: memroy, names: []}]", "did you mean `memory`?"),
        ("tree: [{specialization: memory, names: ['{sise}']}]", "one {size}"),
        ("tree: [{specialization: memory, names: ['*a*b*c*']}]", "limit of 3 stars"),
        ("tree: []\nsizes: {big: {cpu: 0}}", "`big` needs a `cpu`"),
        ("tree: []\noffered: [big]", "`big` is not one of the `sizes`"),
    ] {
        let error = from_file("mine.yaml", &format!("places: nodes\n{rest}")).unwrap_err().to_string();
        assert!(error.contains("mine.yaml") && error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(500))]

    #[test]
    fn any_name_has_a_place_of_finite_size(name in "(m5|ec2/|Standard_|[-._]|é|[0-9]{1,30}|xlarge|standard|d|gpu){1,6}") {
        let place = Taxonomies::default().node(&named(&name)).unwrap();
        prop_assert!(place.cores.is_none_or(|cores| cores.is_finite() && cores > 0.0));
        let advised = Taxonomies::default().node_with_room_for(&resources(3.0, 3.0), &named(&name));
        prop_assert!(advised.is_none() || !place.provider.is_empty());
    }
}
