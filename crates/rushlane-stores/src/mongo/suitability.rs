//! Checks that a deployment and its database give the guarantees that books need.

use mongodb::Database;
use mongodb::bson::{Bson, Document, doc};
use mongodb::error::{Error, ErrorKind};

use super::documents::read_count;
use super::schema::JOURNAL;
use crate::OpenError;
use rushlane_mongo::Connection;
use rushlane_mongo::errors::{describe, is_transient};
use rushlane_mongo::{SYSTEM_DATABASES, is_router};

/// The wire version of server 6.0.
const OLDEST_WIRE_VERSION: u64 = 17;
const PROBE_TIMEOUT_MS: i64 = 2_000;
const HOST_SUFFIXES: [(&str, &str); 4] = [
    (".docdb.amazonaws.com", "Amazon DocumentDB"),
    (".docdb-elastic.amazonaws.com", "Amazon DocumentDB"),
    (".cosmos.azure.com", "Azure Cosmos DB"),
    (".documents.azure.com", "Azure Cosmos DB"),
];

/// Checks what the server says about itself.
pub(super) async fn check_server(
    connection: &Connection,
    is_serving: bool,
) -> Result<(), OpenError> {
    let Connection { database, hello, hosts, description, .. } = connection;
    let build = database.run_command(doc! { "buildInfo": 1 }).await.unwrap_or_default();
    if let Some(product) = other_product(hello, &build, hosts) {
        lacks_guarantees(
            description,
            &format!("is on {product}, which is not MongoDB"),
            is_serving,
        )?;
    }
    let fault = if !is_router(hello) && !hello.contains_key("setName") {
        if hello.contains_key("isreplicaset") {
            "is on a replica set that is not initiated; run `mongosh --eval 'rs.initiate()'`"
        } else {
            "is on a standalone server, which can lose acknowledged writes; make it a one-member \
             replica set: restart it with `mongod --replSet rs0` (or `replication.replSetName: rs0` \
             in mongod.conf), then run `mongosh --eval 'rs.initiate()'`"
        }
    } else if read_count(hello, "maxWireVersion") < OLDEST_WIRE_VERSION {
        "is on a server older than 6.0"
    } else {
        return Ok(());
    };
    Err(OpenError::Unsuitable(format!("{description} {fault}")))
}

/// Names a product that speaks MongoDB's protocol over another storage engine.
fn other_product(hello: &Document, build: &Document, hosts: &[String]) -> Option<&'static str> {
    // Through a tunnel, only the server's own list has its real names.
    let members = hello.get_array("hosts").into_iter().flatten().filter_map(Bson::as_str);
    let by_host = hosts.iter().map(String::as_str).chain(members).find_map(|address| {
        let host = address.rsplit_once(':').map_or(address, |(host, _)| host).to_ascii_lowercase();
        HOST_SUFFIXES.iter().find(|(ending, _)| host.ends_with(ending)).map(|(_, product)| *product)
    });
    if build.contains_key("ferretdb") || build.contains_key("ferretdbVersion") {
        Some("FerretDB")
    } else if hello.get_document("internal").is_ok_and(|it| it.contains_key("documentdb_versions"))
    {
        Some("DocumentDB")
    } else if hello.contains_key("_t") || build.contains_key("_t") {
        Some("Azure Cosmos DB")
    } else {
        by_host
    }
}

/// Tries the read concerns that books depend on, on a collection that the user is known to be able
/// to read.
pub(super) async fn check_reads(
    connection: &Connection,
    collection: &str,
    is_serving: bool,
) -> Result<(), OpenError> {
    match probe_reads(&connection.database, collection).await {
        Ok(Some(fault)) => lacks_guarantees(&connection.description, &fault, is_serving),
        // An outage says nothing about what the server can do.
        Ok(None) | Err(_) => Ok(()),
    }
}

/// Returns what the server lacks, or the error that kept it from answering.
async fn probe_reads(database: &Database, collection: &str) -> Result<Option<String>, Error> {
    let read = async |concern: Document| {
        let filter = doc! { "_id": "probe" };
        let find = doc! { "find": collection, "filter": filter, "readConcern": concern, "maxTimeMS": PROBE_TIMEOUT_MS };
        match database.run_command(find).await {
            Err(error) if is_transient(&error) || !matches!(*error.kind, ErrorKind::Command(_)) => {
                Err(error)
            }
            answer => Ok(answer.map_err(|refusal| describe(&refusal))),
        }
    };
    let reply = match read(doc! { "level": "linearizable" }).await? {
        Ok(reply) => reply,
        Err(cause) => return Ok(Some(format!("refuses a linearizable read: {cause}"))),
    };
    // A server that ignores the read concern accepts any level.
    if read(doc! { "level": "rushlaneProbe" }).await?.is_ok() {
        return Ok(Some("ignores read concerns".to_owned()));
    }
    let Ok(time) = reply.get_timestamp("operationTime") else {
        return Ok(Some("reports no operation times, and so has no causal reads".to_owned()));
    };
    let causal = read(doc! { "level": "majority", "afterClusterTime": time }).await?;
    Ok(causal.err().map(|cause| format!("refuses a causal read: {cause}")))
}

/// Refuses an instance that would serve requests. Tools only get a warning, so that existing books
/// can still be exported.
fn lacks_guarantees(description: &str, fault: &str, is_serving: bool) -> Result<(), OpenError> {
    let message = format!(
        "{description} {fault}. Books need MongoDB's majority writes and its linearizable and \
         causal reads, or a failover could lose a win or sell a unit twice; keep them on MongoDB \
         6.0 or later, or in a SQLite file"
    );
    if is_serving {
        return Err(OpenError::Unsuitable(message));
    }
    tracing::warn!("{message}");
    Ok(())
}

/// Refuses the server's own databases, unless books are there already. Cloud consoles end their
/// URIs in `/admin`, where it only names the database to log in to.
pub(super) async fn check_database(
    connection: &Connection,
    is_serving: bool,
) -> Result<(), OpenError> {
    let Connection { database, description, .. } = connection;
    let name = database.name();
    if !SYSTEM_DATABASES.contains(&name) {
        return Ok(());
    }
    let journal = database.collection::<Document>(JOURNAL);
    match journal.find_one(doc! {}).projection(doc! { "_id": 1 }).await {
        Ok(Some(_)) if is_serving => {
            tracing::warn!(
                "the books are in {name}, which is MongoDB's own database; move them to another"
            );
            Ok(())
        }
        Ok(Some(_)) => Ok(()),
        Err(error) if is_transient(&error) => {
            Err(OpenError::Unavailable(format!("cannot read {description}: {}", describe(&error))))
        }
        // The user may well be unable to read there.
        Ok(None) | Err(_) => Err(OpenError::Invalid(format!(
            "{name} is MongoDB's own database, and must not hold books; name another in the URI's \
             path, and the one to log in to as authSource: /rushlane?authSource=admin"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cloud_product_is_known_by_a_host_in_the_uri_or_in_its_own_list() {
        for (host, product) in [
            ("shop.cluster-x.eu-west-1.DOCDB.amazonaws.com:27017", Some("Amazon DocumentDB")),
            ("shop-1.eu-west-1.docdb-elastic.amazonaws.com", Some("Amazon DocumentDB")),
            ("shop.mongo.cosmos.azure.com:10255", Some("Azure Cosmos DB")),
            ("ec2-1-2-3-4.compute.amazonaws.com:27017", None),
            ("shop.docdb.amazonaws.com.example:27017", None),
        ] {
            assert_eq!(other_product(&doc! {}, &doc! {}, &[host.to_owned()]), product);
            assert_eq!(other_product(&doc! { "hosts": [host] }, &doc! {}, &[]), product);
        }
    }
}
