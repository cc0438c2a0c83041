//! The recipes and the bulk writer, on real servers.
#![allow(clippy::unwrap_used, reason = "these are tests")]

mod bulk;
mod recipes;
mod refusals;
mod sharding;

use futures_util::TryStreamExt;
use mongodb::Collection;
use mongodb::bson::{Bson, Document, doc};
use rushlane_mongo::codes;
use rushlane_testkit::Node;

/// Makes the next `times` of `commands` on a server fail as `fault` says.
async fn fail(node: &Node, commands: &[&str], times: impl Into<Bson>, mut fault: Document) {
    fault.insert("failCommands", commands);
    let mode = match times.into() {
        Bson::Double(chance) => doc! { "activationProbability": chance },
        times => doc! { "times": times },
    };
    node.failpoint("failCommand", mode, fault).await;
}

/// A fault after which the command has taken effect, but its caller cannot know that.
fn lost_reply() -> Document {
    let message = "waiting for replication timed out";
    doc! { "writeConcernError": { "code": codes::WRITE_CONCERN_TIMEOUT, "errmsg": message } }
}

/// Every document without its `_id`, in the order of `field`.
async fn contents(collection: &Collection<Document>, field: &str) -> Vec<Document> {
    let find = collection.find(doc! {}).projection(doc! { "_id": 0 }).sort(doc! { field: 1 });
    find.await.unwrap().try_collect().await.unwrap()
}
