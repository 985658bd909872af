//! The image under Docker alone, and deploy/stack.yaml in a real swarm.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{Image, json_at};
use crate::lab::{Swarm, output_of};
use crate::support::repo_file;

#[test]
fn the_image_advises_by_itself_and_as_a_swarm_service() {
    let image = Image::build(None);
    let situation = "{replicas: {current: 2}, container: {utilization: {cpu: 95}}, time_zone: Europe/Berlin}";
    let mut run = assert_cmd::Command::new("docker");
    run.args([
        "run",
        "--rm",
        "--pull=never",
        "--interactive",
        "--network=none",
        &image.0,
        "retrieve",
        "--situation=-",
        "--output=json",
    ]);
    let advice: Value =
        serde_json::from_slice(&run.write_stdin(situation).assert().success().get_output().stdout).unwrap();
    assert_eq!(advice["action"], "scale-up");
    assert_eq!(
        output_of(Command::new("docker").args(["inspect", "--format={{.Config.User}}", &image.0])),
        "65532:65532"
    );

    let swarm = Swarm::join();
    let web = swarm.create("web", 2, &["--reserve-cpu=0.05"]);
    let group = std::fs::metadata("/var/run/docker.sock").unwrap().gid().to_string();
    let node = swarm.get("/info", &json!({}))["Name"].take();
    let variables = [
        ("CBR_IMAGE", image.0.as_str()),
        ("DOCKER_GID", &group),
        ("CBR_NODE", node.as_str().unwrap()),
        ("CBR_NETWORK", &swarm.stack),
        ("CBR_FLAGS", &format!("--namespace {} --interval 2s", swarm.stack)),
    ];
    swarm.deploy(Path::new(&repo_file("deploy/stack.yaml")), &variables);
    let advisor = swarm.endpoints(&format!("{}_cbr", swarm.stack), 1)[0].ip();
    json_at(&format!("http://{advisor}:9227/advice/{web}"), |advice| advice["replicas"]["current"] == 2);
}
