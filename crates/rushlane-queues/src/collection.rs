//! A relay's target that keeps one document per claim or transfer in a collection of the user's.

use std::collections::HashMap;
use std::fmt;

use anyhow::{Context, ensure};
use mongodb::bson::raw::cstr;
use mongodb::bson::{DateTime, RawBson, RawDocumentBuf, rawdoc};
use rushlane::relay::Failure;
use rushlane::{Event, OpenError, Options, Timestamp};
use rushlane_collections::Error;
use rushlane_collections::mirror::{Mirror, Version};
use rushlane_core::body::Members;
use rushlane_mongo::json::{field_name, raw_value};
use rushlane_mongo::{SYSTEM_DATABASES, check_user_collection};
use serde_json::value::RawValue;
use tokio::sync::OnceCell;

const EVENTS_PER_CALL: usize = 1_000;
/// The events that take a person out of the collection.
pub const ERASURES: &[&str] = &["claim.erased", "transfer.erased"];
const VERSION_FIELD: &str = "event_id";

/// It displays without credentials.
pub struct CollectionTarget {
    /// The address without the option `collection`, which the driver does not know.
    uri: String,
    /// The scheme, the hosts and the database.
    location: String,
    collection: String,
    mirror: OnceCell<Mirror>,
}

impl CollectionTarget {
    pub fn new(address: &str) -> anyhow::Result<Self> {
        let usage = "name a database and a collection, as in mongodb://host/shop?collection=orders";
        let (base, query) = address.trim().split_once('?').context(usage)?;
        let (own, others): (Vec<_>, Vec<_>) =
            query.split(['&', ';']).partition(|option| option.starts_with("collection="));
        let (_, collection) = (own.first())
            .and_then(|option| url::form_urlencoded::parse(option.as_bytes()).next())
            .filter(|(_, name)| !name.is_empty() && own.len() == 1)
            .context(usage)?;
        check_user_collection(&collection).map_err(anyhow::Error::msg)?;
        // A password must not be shown, even if it has a character that should have been encoded.
        ensure!(
            !query.contains(['@', '?']),
            "separate the options by &, and percent-encode each ? and @ in the password and the options"
        );
        let (scheme, rest) = base.split_once("://").context(usage)?;
        let path = rest.rsplit('@').next().unwrap_or_default();
        let (_, database) = path.split_once('/').filter(|it| !it.1.is_empty()).context(usage)?;
        ensure!(
            !SYSTEM_DATABASES.contains(&database),
            "{database} is MongoDB's own database; name yours, and log in with authSource={database}"
        );
        let uri = format!("{base}?{}", others.join("&")).trim_end_matches('?').to_owned();
        let location = format!("{scheme}://{path}");
        Ok(Self { uri, location, collection: collection.into(), mirror: OnceCell::new() })
    }

    /// Connects, unless it has done so already. [`Failure::refused`] means that a retry will not help.
    pub async fn connect(&self) -> Result<&Mirror, Failure> {
        let open = async || {
            let connected = rushlane::connect_mongodb(&self.uri, &Options::default()).await;
            let database = connected.map_err(|error| match error {
                OpenError::Invalid(_) => Failure::refused(error),
                _ => Failure::unavailable(error),
            })?;
            let opened = Mirror::open(&database.collection(&self.collection), VERSION_FIELD).await;
            opened.map_err(|error| match error {
                Error::Unsuitable(_) => Failure::refused(error),
                _ => Failure::unavailable(error),
            })
        };
        self.mirror.get_or_try_init(open).await
    }

    /// Writes the newest version of each claim or transfer among `events`, and skips other events.
    pub async fn deliver(&self, book: &str, events: &[Event]) -> Result<usize, Failure> {
        // No event is to blame for a wrong address, so none may be set aside for it.
        let mirror = self.connect().await.map_err(Failure::unavailable)?;
        let events = &events[..events.len().min(EVENTS_PER_CALL)];
        // `first_events` has the index of each version's first event.
        let (mut versions, mut first_events) = (Vec::<Version>::new(), Vec::new());
        let mut positions = HashMap::new();
        for (index, event) in events.iter().enumerate().filter(|(_, it)| is_about_a_hold(it)) {
            let version = version_after(book, event)
                .ok_or_else(|| Failure::unavailable("an event's data is malformed"))?;
            let position = *positions.entry(version.id.clone()).or_insert(versions.len());
            if let Some(older) = versions.get_mut(position) {
                let is_update_only = older.is_update_only && version.is_update_only;
                *older = Version { is_new: older.is_new, is_update_only, ..version };
            } else {
                versions.push(version);
                first_events.push(index);
            }
        }
        match mirror.write(&versions).await.map_err(Failure::unavailable)? {
            None => Ok(events.len()),
            Some((position, _)) if first_events[position] > 0 => Ok(first_events[position]),
            // The server's message is left out, because it quotes the buyer's data.
            Some((_, code)) => Err(Failure::refused(format!(
                "{} refused the document with error {code}; check its unique indexes and its validator",
                self.collection
            ))),
        }
    }
}

impl fmt::Display for CollectionTarget {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}?collection={}", self.location, self.collection)
    }
}

fn is_about_a_hold(event: &Event) -> bool {
    event.kind.starts_with("claim.") || event.kind.starts_with("transfer.")
}

/// The document of a claim or a transfer, as `event` left it.
fn version_after(book: &str, event: &Event) -> Option<Version> {
    let Members::<&RawValue>(members) = serde_json::from_str(event.data_json()).ok()?;
    let text = |wanted: &str| {
        let (_, value) = members.iter().find(|(name, _)| name == wanted)?;
        serde_json::from_str::<String>(value.get()).ok()
    };
    let time = |name: &str| text(name)?.parse::<Timestamp>().ok();
    let date = |time: Timestamp| RawBson::from(DateTime::from_millis(time.as_millisecond()));
    let mut fields: RawDocumentBuf = rawdoc! { "book": book };
    for (name, value) in &members {
        let value = match name.as_str() {
            // `refund` describes the event and not the claim, and no event keeps `ahead` current.
            "refund" | "ahead" | "expires_at" => continue,
            name if name.ends_with("_at") => date(time(name)?),
            // Metadata with a name such as `$set` is stored as text.
            _ => raw_value(value).unwrap_or_else(|| value.get().into()),
        };
        fields.append(field_name(name)?, value);
    }
    // Null replaces the time that an earlier version has left.
    fields.append(cstr!("expires_at"), time("expires_at").map_or(RawBson::Null, date));
    if members.iter().any(|(name, _)| name == "erased") {
        let removed = [cstr!("metadata"), cstr!("identities")];
        removed.into_iter().for_each(|name| fields.append(name, RawBson::Null));
    }
    fields.append(cstr!("updated_at"), date(event.at));
    let (id, is_new) = (format!("{book}/{}", text("id")?), time("created_at")? == event.at);
    // A relay that delivers only some types must not add the claims that it has left out.
    let is_update_only = ERASURES.contains(&event.kind.as_str());
    Some(Version {
        id,
        version: event.id.clone(),
        fields,
        is_new: is_new && !is_update_only,
        is_update_only,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_loses_its_collection_for_the_driver_and_its_password_for_the_log() {
        let address = "mongodb://app:s3cret@a:1,b:2/shop?replicaSet=r;collection=%E8%AE%A2&w=1";
        let target = CollectionTarget::new(address).unwrap();
        assert_eq!(target.uri, "mongodb://app:s3cret@a:1,b:2/shop?replicaSet=r&w=1");
        assert_eq!(target.to_string(), "mongodb://a:1,b:2/shop?collection=订");
    }

    #[test]
    fn an_incomplete_address_is_refused_without_being_quoted() {
        for (address, cause) in [
            ("mongodb://u:s3cret@a/shop", "name a database and a collection"),
            ("mongodb://u:s3cret@a/?collection=orders", "name a database and a collection"),
            ("mongodb://u:s3cret@a/shop?collection=", "name a database and a collection"),
            ("mongodb://u:s3cret@a/admin?collection=orders", "authSource=admin"),
            ("mongodb://u:s3cret@a/shop?collection=rushlane_claims", "Rushlane's own"),
            ("mongodb://u:s3cret/x?y@a/shop?w=1&collection=orders", "percent-encode"),
            ("mongodb://a/shop?collection=o?tlsCertificateKeyFilePassword=s3cret", "separate the"),
            ("mongodb://a/shop?w=1?collection=a&collection=b", "separate the"),
        ] {
            let error = CollectionTarget::new(address).err().unwrap().to_string();
            assert!(error.contains(cause) && !error.contains("s3cret"), "{error}");
        }
    }
}
