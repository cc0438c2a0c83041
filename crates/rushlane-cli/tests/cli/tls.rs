//! `serve --tls-cert --tls-key`.

use std::fs;
use std::process::Command;

use rushlane_testkit::{Api, Identity, Server, TestStore, eventually};
use tempfile::TempDir;

use crate::support::*;

fn serve_from(folder: &TempDir, store: &TestStore) -> Command {
    let flags = "serve --listen 127.0.0.1:0 --max-wait 15s --tls-cert cert.pem --tls-key key.pem";
    let mut command = rushlane(&store.location, flags);
    command.current_dir(folder);
    command
}

fn write(folder: &TempDir, certificate: &str, key: &str) {
    fs::write(folder.path().join("cert.pem"), certificate).unwrap();
    fs::write(folder.path().join("key.pem"), key).unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_new_certificate_is_served_once_its_key_is_there_too() {
    let (store, folder) = (TestStore::sqlite(), TempDir::new().unwrap());
    let (old, new) = (Identity::self_signed(), Identity::self_signed());
    write(&folder, &old.certificate, &old.key);
    let server = Server::start(&mut serve_from(&folder, &store)).await;
    let is_served = async |identity: &Identity| {
        Api::trusting(&server.url, identity).try_send("GET", "/healthz", "").await.is_ok()
    };
    let open = Api::trusting(&server.url, &old).with_header("origin", &server.url);
    create_one_each(&open, 9).await;
    assert!(server.url.starts_with("https://") && !is_served(&new).await);
    let plain = Api::new(&server.url.replace("https", "http"));
    assert!(plain.try_send("GET", "/healthz", "").await.is_err());

    write(&folder, &new.certificate, &old.key);
    let is_logged = |text| server.process.output().contains(text).then_some(());
    eventually("a warning", async || is_logged("kept the old certificate")).await;
    assert!(is_served(&old).await);

    // A Windows editor saves the files in this way.
    let as_saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    write(&folder, &as_saved(&new.certificate), &as_saved(&new.key));
    eventually("the reload", async || is_logged("reloaded the certificate")).await;
    assert!(is_served(&new).await && !is_served(&old).await);
    claim(&open, "on-the-old-connection", "u").await.expect("201");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_that_never_finishes_its_handshake_is_disconnected() {
    let (store, folder, identity) =
        (TestStore::sqlite(), TempDir::new().unwrap(), Identity::self_signed());
    write(&folder, &identity.certificate, &identity.key);
    let server = Server::start(serve_from(&folder, &store).args(["--idle-timeout", "300ms"])).await;
    let address = Api::new(&server.url.replace("https", "http"));
    assert_eq!(until_closed(connect(&address, "").await).await, "");
}

#[test]
fn unusable_files_are_refused_at_start_up_without_being_quoted() {
    let (store, folder) = (TestStore::sqlite(), TempDir::new().unwrap());
    let (Identity { certificate, key }, other) = (Identity::self_signed(), Identity::self_signed());
    run(&mut serve_from(&folder, &store)).could_not_run("cannot read cert.pem");
    for (first, second, cause) in [
        (&key, &certificate, "cert.pem holds no certificate"),
        (&certificate, &certificate, "key.pem holds no unencrypted private key"),
        (&certificate, &other.key, "the key in key.pem cannot serve the first certificate"),
    ] {
        write(&folder, first, second);
        let output = run(&mut serve_from(&folder, &store));
        output.could_not_run(cause);
        assert!(!output.stderr.contains(second.lines().nth(1).unwrap()));
    }
    let output = run(&mut rushlane(&store.location, "serve --tls-cert cert.pem"));
    assert!(output.code == 2 && output.stderr.contains("--tls-key"), "{output:?}");
}
