//! Webhooks over HTTPS, with a private authority, a client certificate and a password.

use rushlane_testkit::{Authority, Process, Receiver, TestStore, eventually};

use super::SECRET;
use super::relaying::check_refused;
use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn no_event_is_set_aside_until_both_sides_trust_each_other() {
    let (store, authority) = (TestStore::sqlite(), Authority::generate());
    let (server, receiver) = tokio::join!(serve(&store.location), Receiver::with_tls(&authority));
    create_one_each(&server, 1).await;
    let url = receiver.url.replace("//", "//shop:s3cret%40@");
    let relay = |name: &str, flags: &str| {
        let arguments = format!(
            "relay --to {url} --secret {SECRET} --name {name} --set-aside-after 1ms {flags}"
        );
        Process::spawn(&mut rushlane(&store.location, &arguments))
    };
    let trusting = format!("--ca-file {}", authority.ca_file);
    let mut failing = [relay("untrusted", ""), relay("anonymous", &trusting)];
    failing[0].wait_for_output("invalid peer certificate").await;
    failing[1].wait_for_output("CertificateRequired").await;

    let identity = format!(
        "--cert-file {} --key-file {}",
        authority.client.cert_file, authority.client.key_file
    );
    let working = relay("working", &format!("{trusting} {identity}"));
    let deliveries =
        eventually("the events", async || Some(receiver.deliveries()).filter(|it| it.len() == 2))
            .await;
    assert_eq!(deliveries[0].headers["authorization"], "Basic c2hvcDpzM2NyZXRA");
    let logs = [&failing[0], &failing[1], &working].map(Process::output).concat();
    let status = run(&mut rushlane(&store.location, "relay --status --json"));
    assert!(!logs.contains("s3cret") && !status.stdout.contains("s3cret"), "{logs} {status:?}");
    let status: serde_json::Value = serde_json::from_str(&status.stdout).unwrap();
    assert!(
        status["relays"]
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it["set_aside"] == serde_json::json!([])),
        "{status}"
    );

    for (flags, cause) in [
        (format!("--ca-file {}", authority.client.key_file), "holds no certificate"),
        (format!("--cert-file {}", authority.client.cert_file), "needs both"),
    ] {
        check_refused(&format!("{url} --secret {SECRET} {flags}"), cause);
    }
}
