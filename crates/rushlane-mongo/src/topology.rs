//! What kind of deployment a client has reached, or why it has reached none.

use std::sync::Arc;

use mongodb::ServerType;
use mongodb::bson::Document;
use mongodb::error::{Error, ErrorKind};
use mongodb::event::EventHandler;
use mongodb::event::sdam::{SdamEvent, TopologyDescription};
use parking_lot::Mutex;

use crate::errors::{NO_PRIMARY, describe};

/// MongoDB's own databases. Cloud consoles end their URIs in `/admin`, where it only names the
/// database to log in to.
pub const SYSTEM_DATABASES: [&str; 3] = ["admin", "config", "local"];

/// Whether this reply to `hello` came from mongos.
pub fn is_router(hello: &Document) -> bool {
    hello.get_str("msg").is_ok_and(|role| role == "isdbgrid")
}

/// The driver's latest view of the servers.
#[derive(Clone, Default)]
pub(crate) struct LatestTopology(Arc<Mutex<Option<TopologyDescription>>>);

impl LatestTopology {
    /// The handler that keeps this view current.
    pub fn handler(&self) -> EventHandler<SdamEvent> {
        let latest = self.clone();
        EventHandler::callback(move |event| {
            if let SdamEvent::TopologyDescriptionChanged(change) = event {
                *latest.0.lock() = Some(change.new_description);
            }
        })
    }

    /// Like [`describe`], but it can also say why no server was suitable.
    pub fn explain(&self, error: &Error) -> String {
        let topology = self.0.lock();
        let (ErrorKind::ServerSelection { .. }, Some(topology)) = (&*error.kind, &*topology) else {
            return describe(error);
        };
        let servers = topology.servers();
        if let Some(error) = servers.values().find_map(|server| server.error()) {
            describe(error)
        } else if servers.values().any(|server| server.server_type() == ServerType::RsGhost) {
            "the replica set is not initiated; run rs.initiate() in mongosh".to_owned()
        } else if servers.is_empty() {
            "no server matches the URI; check replicaSet".to_owned()
        } else {
            NO_PRIMARY.to_owned()
        }
    }
}
