//! A deployment that requires TLS and a client certificate from a private authority.

use mongodb::Client;
use mongodb::bson::doc;
use rushlane_testkit::{Authority, Cluster, Process, eventually};

use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn a_password_or_the_certificate_logs_in() {
    let authority = Authority::generate();
    let key_file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&key_file, "sharedbythemembers").unwrap();
    let arguments = [
        ["--keyFile", key_file.path().to_str().unwrap()],
        ["--tlsMode", "preferTLS"],
        ["--tlsCertificateKeyFile", &authority.server.combined_file],
        ["--tlsCAFile", &authority.ca_file],
    ];
    let cluster = Cluster::replica_set_with(1, arguments.as_flattened()).await;
    let host = &cluster.nodes[0].host;
    cluster.nodes[0]
        .admin(doc! { "createUser": "root", "pwd": "s3cret", "roles": ["root"] })
        .await
        .unwrap();
    let root = Client::with_uri_str(format!("mongodb://root:s3cret@{host}")).await.unwrap();
    let user =
        doc! { "createUser": "O=clients,CN=app", "roles": [{ "role": "readWrite", "db": "shop" }] };
    root.database("$external").run_command(user).await.unwrap();
    root.database("admin")
        .run_command(doc! { "setParameter": 1, "tlsMode": "requireTLS" })
        .await
        .unwrap();

    let trusting = format!("tls=true&tlsCAFile={}", authority.ca_file);
    let tls = format!("{trusting}&tlsCertificateKeyFile={}", authority.client.combined_file);
    let by_certificate = format!("mongodb://{host}/shop?authMechanism=MONGODB-X509&{tls}");
    let by_password =
        |options: &str| format!("mongodb://root:s3cret@{host}/shop?authSource=admin&{options}");
    let server = serve(&by_certificate).await;
    create_one_each(&server, 1).await;
    claim(&server, 1, 1).await.expect("201");
    let _relay = Process::spawn(&mut rushlane(
        &by_password(&tls),
        &format!("relay --to {by_certificate}&collection=orders"),
    ));
    let shop = Client::with_uri_str(by_password(&tls)).await.unwrap().database("shop");
    let orders = shop.collection::<mongodb::bson::Document>("orders");
    eventually("the order", async || orders.find_one(doc! { "id": "1" }).await.unwrap()).await;
    verified(&by_password(&tls));

    let stranger = Authority::generate();
    for (uri, cause) in [
        (by_password(&tls).replace("s3cret", "s3cret2"), "authentication failed"),
        (by_password("tls=false"), "TLS"),
        (by_password(&trusting), "tlsCertificateKeyFile"),
        (by_password(&tls.replace(&authority.ca_file, &stranger.ca_file)), "tlsCAFile"),
    ] {
        let output = run(&mut rushlane(&format!("{uri}&serverSelectionTimeoutMS=1500"), "verify"));
        output.could_not_run(cause);
        assert!(!output.stderr.contains("s3cret"), "{output:?}");
    }
}
