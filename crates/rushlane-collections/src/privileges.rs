//! Checks a MongoDB user's privileges before the first write, so that no work stops half done.

use mongodb::Database;
use mongodb::bson::{Bson, Document, doc};

use crate::Error;
use crate::path::get;
use rushlane_mongo::codes::UNAUTHORIZED;
use rushlane_mongo::errors::has_code;

/// The actions that some work needs on the collections of one database.
#[derive(Debug)]
pub struct Privileges {
    database: Database,
    /// Each is a collection and an action.
    needed: Vec<(String, &'static str)>,
}

impl Privileges {
    /// Starts with an empty list of actions.
    pub fn on(database: &Database) -> Self {
        Self { database: database.clone(), needed: Vec::new() }
    }

    /// Adds actions, by the names that MongoDB's roles use.
    pub fn need(&mut self, collection: &str, actions: impl IntoIterator<Item = &'static str>) {
        self.needed.extend(actions.into_iter().map(|action| (collection.to_owned(), action)));
    }

    /// Fails if the user lacks any action. The error lists each of them, with a built-in role that
    /// grants it.
    pub async fn check(mut self) -> Result<(), Error> {
        let (admin, name) = (self.database.client().database("admin"), self.database.name());
        let status = admin.run_command(doc! { "connectionStatus": 1, "showPrivileges": true });
        // If the server does not report privileges, skip the check. It will refuse the work itself
        // if it must.
        let Ok(status) = status.await else { return Ok(()) };
        let Some(granted) =
            get(&status, "authInfo.authenticatedUserPrivileges").and_then(Bson::as_array)
        else {
            return Ok(());
        };
        self.needed.retain(|(collection, action)| {
            let mut granted = granted.iter().filter_map(Bson::as_document);
            !granted.any(|privilege| allows(privilege, name, collection, action))
        });
        if self.needed.is_empty() || !enforces_privileges(&admin).await {
            return Ok(());
        }
        let lacking = self.needed.iter().map(|(collection, action)| {
            let role = if *action == "collMod" { "dbAdmin" } else { "readWrite" };
            format!("{action} on {name}.{collection} (role {role}@{name})")
        });
        let lacking = lacking.collect::<Vec<_>>().join(", ");
        Err(Error::Unsuitable(format!("the MongoDB user lacks {lacking}. Nothing was changed")))
    }
}

fn allows(privilege: &Document, database: &str, collection: &str, action: &str) -> bool {
    // An empty name matches every database or collection.
    let covers = |field, name| {
        get(privilege, field).and_then(Bson::as_str).is_some_and(|it| it.is_empty() || it == name)
    };
    let is_there = get(privilege, "resource.anyResource").is_some()
        || covers("resource.db", database) && covers("resource.collection", collection);
    let mut actions = privilege.get_array("actions").into_iter().flatten().filter_map(Bson::as_str);
    is_there && actions.any(|it| it == action || it == "anyAction")
}

/// Without access control a server allows everything, whatever it lists for the user.
async fn enforces_privileges(admin: &Database) -> bool {
    match admin.run_command(doc! { "getCmdLineOpts": 1 }).await {
        Ok(options) => {
            let setting = |name| get(&options, &format!("parsed.security.{name}"));
            let is_on = setting("authorization").is_some_and(|it| it.as_str() == Some("enabled"))
                || setting("keyFile").or(setting("clusterAuthMode")).is_some();
            is_on && setting("transitionToAuth") != Some(&Bson::Boolean(true))
        }
        Err(error) => has_code(&error, UNAUTHORIZED),
    }
}
