//! Checks Rushlane's own collections for harmful indexes and validators, and for recorded faults.

use std::sync::Arc;

use mongodb::bson::doc;

use super::check_context::CheckContext;
use super::collection::{Collection, Index};
use super::fix;
use super::report::Severity::Serious;
use crate::server::{self, Fields};

const PREFIX: &str = "rushlane_";
const BOOKS: &str = "rushlane_books";
/// Each set of fields identifies a document. A unique index that includes a whole set is harmless,
/// because it can never refuse a record.
const IDENTIFYING_FIELDS: [&[&str]; 3] = [&["_id"], &["book", "id"], &["book", "key"]];
/// Collections that only `import` and `consume` use. No book depends on them.
const NON_BOOK_COLLECTIONS: [&str; 1] = ["rushlane_counted"];

/// A harmful index or validator that a user has added to one of Rushlane's collections.
struct Obstacle<'a> {
    collection: &'a Collection,
    fix: String,
}

/// Examines each database that holds books.
pub async fn check(
    context: Arc<CheckContext>,
    collections: Vec<Arc<Collection>>,
) -> anyhow::Result<()> {
    for books in collections.iter().filter(|it| it.name == BOOKS) {
        let own = collections.iter().filter(|it| {
            it.database.name() == books.database.name()
                && it.name.starts_with(PREFIX)
                && !NON_BOOK_COLLECTIONS.contains(&&*it.name)
        });
        let mut obstacles = Vec::new();
        for collection in own {
            obstacles.extend(check_indexes(&context, collection));
            obstacles.extend(check_validator(&context, collection).await?);
        }
        check_alarms(&context, books, &obstacles).await?;
    }
    Ok(())
}

fn check_indexes<'a>(context: &CheckContext, collection: &'a Collection) -> Vec<Obstacle<'a>> {
    let harm = |index: &Index| {
        let has = |fields: &&[&str]| fields.iter().all(|field| index.key.contains_key(field));
        let is_journal_key = collection.name == "rushlane_journal" && has(&&["book", "n"][..]);
        let is_unique = index.is_unique() || index.options.is_set("prepareUnique");
        if index.options.contains_key("expireAfterSeconds") {
            Some("This TTL index deletes documents that the books need.")
        } else if is_unique && !is_journal_key && !IDENTIFYING_FIELDS.iter().any(has) {
            Some(
                "This unique index can refuse a record that has been acknowledged. That blocks the \
                 book's checkpoint, and later its claims. Make it again without `unique`.",
            )
        } else {
            None
        }
    };
    let obstacles = collection.indexes.iter().filter_map(|index| {
        let (detail, fix) = (harm(index)?.to_owned(), fix::drop_index(collection, &index.name));
        let subject = format!("{collection} {}", index.name);
        context.add_finding(Serious, "index_on_books", subject, detail, fix.clone());
        Some(Obstacle { collection, fix })
    });
    obstacles.collect()
}

async fn check_validator<'a>(
    context: &CheckContext,
    collection: &'a Collection,
) -> anyhow::Result<Option<Obstacle<'a>>> {
    let list = doc! { "listCollections": 1, "filter": { "name": &collection.name } };
    let listing = server::list(&collection.database, list).await?.pop().unwrap_or_default();
    if listing.document("options.validator").is_none_or(|validator| validator.is_empty())
        || listing.text("options.validationAction") == "warn"
        || listing.text("options.validationLevel") == "off"
    {
        return Ok(None);
    }
    let detail = "Its validator can refuse a record that has been acknowledged. That blocks the \
                  book's checkpoint, and later its claims.";
    let remove = doc! { "collMod": &collection.name, "validator": {} };
    let fix = fix::command(collection.database.name(), &remove);
    context.add_finding(Serious, "validator_on_books", collection, detail.to_owned(), fix.clone());
    Ok(Some(Obstacle { collection, fix }))
}

/// Reports the faults that instances have found and stored.
async fn check_alarms(
    context: &CheckContext,
    books: &Collection,
    obstacles: &[Obstacle<'_>],
) -> anyhow::Result<()> {
    let is_set =
        ["stopped", "checkpoint_refused"].map(|field| doc! { field: { "$type": "string" } });
    for book in
        context.aggregate(books, vec![doc! { "$match": { "$or": is_set.to_vec() } }]).await?
    {
        let subject = format!("{} {}", books.database.name(), book.text("_id"));
        if let Ok(cause) = book.get_str("stopped") {
            let fix = format!("rushlane verify --rebuild {}", fix::shell_quote(book.text("_id")));
            context.add_finding(Serious, "book_stopped", &subject, cause.to_owned(), fix);
        }
        if let Ok(cause) = book.get_str("checkpoint_refused") {
            let named =
                obstacles.iter().filter(|it| cause.contains(&format!("{} ", it.collection.name)));
            let mut fix = named.map(|it| &*it.fix).collect::<Vec<_>>().join("\n");
            if fix.is_empty() {
                fix = "remove what refuses the records; the checkpoint then goes on by itself"
                    .to_owned();
            }
            context.add_finding(Serious, "checkpoint_blocked", &subject, cause.to_owned(), fix);
        }
    }
    Ok(())
}
