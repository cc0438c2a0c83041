//! Finds filters that scan a whole collection, or that go to every shard.

use std::sync::Arc;

use mongodb::bson::{Bson, Document, doc};

use super::check_context::CheckContext;
use super::collection::Collection;
use super::fix;
use super::report::Severity::Warning;
use crate::server::{self, Fields};

/// A scan by a filter that the user did not name is reported only if the collection has at least
/// this many documents.
const MIN_SCANNED_DOCUMENTS: f64 = 1_000.0;

/// Asks the server to plan `filter` without running it. For a filter that the user did not name,
/// `observed_in` says where it was seen. Such a filter is planned again, so that a new index clears
/// the finding at once, even though the profiler still has the old scans.
pub async fn check(
    context: Arc<CheckContext>,
    collection: Arc<Collection>,
    filter: Document,
    collation: Option<Document>,
    observed_in: Option<&'static str>,
) -> anyhow::Result<()> {
    let options: Document =
        collation.into_iter().map(|it| ("collation".to_owned(), it.into())).collect();
    let mut find = doc! { "find": &collection.name, "filter": &filter };
    find.extend(options.clone());
    let explain =
        doc! { "explain": find, "verbosity": "queryPlanner", "maxTimeMS": context.millis_left() };
    let explained = server::run(&collection.database, explain).await?;
    let plan = explained.document("queryPlanner.winningPlan").cloned().unwrap_or_default();
    let (subject, origin) =
        (format!("{collection} {}", shape(&filter)), observed_in.unwrap_or("given with --filter"));

    let shards = plan.documents("shards").count();
    if let Some(key) = collection.shard_key.as_ref().filter(|_| shards > 1)
        && let Some(first) =
            key.keys().next().filter(|first| !fields(&filter).iter().any(|it| it.0 == *first))
    {
        let detail = format!(
            "This filter, {origin}, lacks the shard key {}, so it goes to {shards} shards.",
            fix::json(key)
        );
        context.add_finding(
            Warning,
            "broadcast_filter",
            &subject,
            detail,
            format!("add {first} to the filter"),
        );
    }
    if has_collection_scan(&plan) {
        let count = doc! { "count": &collection.name, "maxTimeMS": context.millis_left() };
        let documents =
            server::run(&collection.database, count).await?.number("n").unwrap_or_default();
        if observed_in.is_none() || documents >= MIN_SCANNED_DOCUMENTS {
            let detail = format!(
                "This filter, {origin}, has the plan COLLSCAN: each run may read all {documents} documents."
            );
            context.add_finding(
                Warning,
                "collection_scan",
                &subject,
                detail,
                indexes_for(&collection, &filter, &options),
            );
        }
    }
    Ok(())
}

fn has_collection_scan(plan: &Document) -> bool {
    let within = |value: &Bson| match value {
        Bson::Document(stage) => has_collection_scan(stage),
        Bson::Array(stages) => stages.iter().filter_map(Bson::as_document).any(has_collection_scan),
        _ => false,
    };
    let mut parts = plan
        .iter()
        .filter(|(name, _)| !["rejectedPlans", "filter", "parsedQuery"].contains(&name.as_str()));
    plan.text("stage") == "COLLSCAN" || parts.any(|(_, value)| within(value))
}

/// The fields that the filter always tests, each with whether the test is for equality.
fn fields(filter: &Document) -> Vec<(&String, bool)> {
    let is_equality = |test: &Bson| match test {
        Bson::Document(test) => {
            test.keys().all(|it| !it.starts_with('$') || it == "$eq" || it == "$in")
        }
        test => !matches!(test, Bson::RegularExpression(_)),
    };
    let own = filter.iter().filter(|(name, _)| !name.starts_with('$'));
    own.map(|(name, test)| (name, is_equality(test)))
        .chain(filter.documents("$and").flat_map(fields))
        .collect()
}

/// Suggests indexes for the filter. Fields that are tested for equality come first, and each branch
/// of an `$or` needs its own index.
fn indexes_for(collection: &Collection, filter: &Document, options: &Document) -> String {
    let mut branches = vec![fields(filter)];
    if branches[0].is_empty() {
        branches = filter.documents("$or").map(fields).collect();
    }
    if branches.is_empty() || branches.iter().any(Vec::is_empty) {
        return "test a field against a value, which an index can serve".to_owned();
    }
    let create = |mut fields: Vec<(&String, bool)>| {
        fields.sort_by_key(|(_, is_equality)| !is_equality);
        fix::create_index(
            collection,
            &fix::ascending(fields.into_iter().map(|it| it.0)),
            options.clone(),
        )
    };
    branches.into_iter().map(create).collect::<Vec<_>>().join("\n")
}

/// A filter without its values, which may be personal data.
pub fn shape(filter: &Document) -> String {
    let member = |(name, value): (&String, &Bson)| match value {
        Bson::Document(test) if test.keys().all(|it| it.starts_with('$')) => {
            format!("{name}: {}", shape(test))
        }
        Bson::Array(_) if ["$and", "$or", "$nor"].contains(&name.as_str()) => {
            format!(
                "{name}: [{}]",
                filter.documents(name).map(shape).collect::<Vec<_>>().join(", ")
            )
        }
        _ => format!("{name}: ?"),
    };
    format!("{{{}}}", filter.iter().map(member).collect::<Vec<_>>().join(", "))
}
