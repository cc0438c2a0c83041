//! Finds stock that has been oversold.

use std::sync::Arc;

use mongodb::bson::{Document, doc};

use super::check_context::CheckContext;
use super::collection::Collection;
use super::fix;
use super::report::Severity::Serious;
use crate::server::Fields;

pub async fn check(
    context: Arc<CheckContext>,
    collection: Arc<Collection>,
    field: String,
) -> anyhow::Result<()> {
    let matching = |test: Document| doc! { "$match": { &field: test } };
    let value = format!("${field}");
    let sums = doc! {
        "_id": null,
        "count": { "$sum": 1 },
        "lowest": { "$min": { "$min": &value } },
        "is_in_array": { "$max": { "$isArray": &value } },
    };
    let Some(found) = context
        .aggregate(&collection, vec![matching(doc! { "$lt": 0 }), doc! { "$group": sums }])
        .await?
        .pop()
    else {
        let any = context
            .aggregate(
                &collection,
                vec![matching(doc! { "$type": "number" }), doc! { "$limit": 1 }],
            )
            .await?;
        anyhow::ensure!(!any.is_empty(), "no document has a number in this field");
        return Ok(());
    };
    let detail = format!(
        "The stock is below zero in {} of the documents, the lowest at {}: it was oversold. Settle \
         those orders before the fix, and guard each decrement with {{{field}: {{$gte: quantity}}}}.",
        found.number("count").unwrap_or_default(),
        found.number("lowest").map_or("an unknown figure".to_owned(), |lowest| lowest.to_string())
    );
    let negative = doc! { &field: { "$lt": 0 } };
    let fix = match found.is_set("is_in_array") {
        true => format!(
            "set the negative elements to 0 in the documents that {} finds",
            fix::json(&negative)
        ),
        false => fix::update(&collection, negative, doc! { "$set": { &field: 0 } }.into()),
    };
    context.add_finding(Serious, "negative_stock", format!("{collection} {field}"), detail, fix);
    Ok(())
}
