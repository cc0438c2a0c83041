//! Keys that should identify a document, and stock that should not be negative.

use std::collections::BTreeMap;
use std::sync::Arc;

use mongodb::bson::{Bson, Document, doc};

use super::Severity::{Serious, Warning};
use super::catalog::{Collection, Index};
use super::{Exam, fix, sharding};
use crate::server::Fields;

/// A larger collection is examined only this far, so that the answer comes in time.
const MAX_DOCUMENTS: i64 = 1_000_000;

pub async fn check_key(
    exam: Arc<Exam>,
    collection: Arc<Collection>,
    key: Vec<String>,
) -> anyhow::Result<()> {
    let subject = format!("{collection} {}", key.join(","));
    let is_enforceable = sharding::check_unique_key(&exam, &collection, &key, &subject);
    let covering =
        |index: &&Index| index.is_unique() && index.key.keys().all(|it| key.contains(it));
    let covering: Vec<_> = collection.indexes.iter().filter(covering).collect();
    let is_enforced = is_enforceable && covering.iter().any(|index| flaw(index).is_none());
    let duplicates = async {
        match is_enforced {
            true => Ok(false),
            false => check_duplicates(&exam, &collection, &key, &subject).await,
        }
    };
    let (has_duplicates, types) =
        tokio::join!(duplicates, check_types(&exam, &collection, &key, &subject));

    let mut fix = match has_duplicates {
        _ if collection.is_time_series => {
            "copy it to an ordinary collection: a time series has no unique index".to_owned()
        }
        Ok(false) => {
            let options = doc! { "unique": true, "collation": { "locale": "simple" } };
            fix::create_index(&collection, &fix::ascending(&key), options)
        }
        _ => fix::dedupe(&collection, &key),
    };
    match covering.iter().find_map(|index| Some((index, flaw(index)?))) {
        _ if is_enforced || !is_enforceable => {}
        Some((index, flaw)) => {
            fix = format!("{fix}\n{}", fix::drop_index(&collection, &index.name));
            let detail = format!("The unique index {} {flaw}.", index.name);
            exam.find(Serious, "unenforced_unique_index", &subject, detail, fix);
        }
        None => {
            let names: Vec<_> = collection.indexes.iter().map(|index| &*index.name).collect();
            let detail = format!(
                "None of its indexes ({}) makes this key unique, so concurrent upserts create duplicates.",
                names.join(", ")
            );
            exam.find(Serious, "missing_unique_index", &subject, detail, fix);
        }
    }
    has_duplicates.and(types)
}

fn flaw(index: &Index) -> Option<String> {
    let options = &index.options;
    if let Some(filter) = options.document("partialFilterExpression") {
        Some(format!("is partial: documents outside {} may share a key", fix::json(filter)))
    } else if options.is_set("sparse") {
        Some("is sparse: any number of documents may lack the key".to_owned())
    } else {
        options.document("collation").filter(|_| index.name != "_id_").map(|collation| {
            format!(
                "has the collation {} at strength {}: it may take different keys for one, and a \
                 filter without that collation cannot use it",
                collation.text("locale"),
                collation.number("strength").unwrap_or(3.0)
            )
        })
    }
}

/// The key's fields, each as `expression` makes it, under names that a pipeline accepts.
fn numbered(key: &[String], expression: fn(String) -> Bson) -> Document {
    key.iter()
        .enumerate()
        .map(|(index, it)| (format!("k{index}"), expression(format!("${it}"))))
        .collect()
}

async fn check_duplicates(
    exam: &Exam,
    collection: &Collection,
    key: &[String],
    subject: &str,
) -> anyhow::Result<bool> {
    let has_key: Document =
        key.iter().map(|field| (field.clone(), doc! { "$ne": null }.into())).collect();
    let pipeline = vec![
        doc! { "$limit": MAX_DOCUMENTS },
        doc! { "$match": has_key },
        doc! { "$group": { "_id": numbered(key, Bson::String), "copies": { "$sum": 1 } } },
        doc! { "$match": { "copies": { "$gt": 1 } } },
        doc! { "$group": { "_id": null, "keys": { "$sum": 1 }, "documents": { "$sum": "$copies" }, "one": { "$first": "$_id" } } },
    ];
    let Some(found) = exam.aggregate(collection, pipeline).await?.pop() else { return Ok(false) };
    let [keys, documents] =
        ["keys", "documents"].map(|name| found.number(name).unwrap_or_default());
    let values = found.document("one").into_iter().flat_map(Document::values).cloned();
    let example = fix::json(&key.iter().cloned().zip(values).collect());
    let detail = format!("{documents} documents share {keys} keys, such as {example:.200}.");
    exam.find(Serious, "duplicate_keys", subject, detail, fix::dedupe(collection, key));
    Ok(true)
}

async fn check_types(
    exam: &Exam,
    collection: &Collection,
    key: &[String],
    subject: &str,
) -> anyhow::Result<()> {
    let types = numbered(key, |field| doc! { "$type": field }.into());
    let pipeline = vec![
        doc! { "$limit": MAX_DOCUMENTS },
        doc! { "$group": { "_id": types, "count": { "$sum": 1 } } },
    ];
    let groups = exam.aggregate(collection, pipeline).await?;
    let count = |group: &Document| group.number("count").unwrap_or_default() as i64;
    if groups.iter().map(count).sum::<i64>() == MAX_DOCUMENTS {
        exam.unchecked(
            subject,
            "only the first 1,000,000 documents were read; `rushlane dedupe` reads all",
        );
    }
    for (index, field) in key.iter().enumerate() {
        let mut counts = BTreeMap::<&str, i64>::new();
        for group in &groups {
            let kind = match group.text(&format!("_id.k{index}")) {
                "int" | "long" | "double" | "decimal" => "number",
                "null" | "undefined" => "missing",
                kind => kind,
            };
            *counts.entry(kind).or_default() += count(group);
        }
        let update = |filter: Document, value: Document| {
            let statement =
                doc! { "q": filter, "u": [{ "$set": { field: value } }], "multi": true };
            fix::command(
                collection.database.name(),
                &doc! { "update": &collection.name, "updates": [statement] },
            )
        };
        let subject = format!("{collection} {field}");
        let missing = counts.remove("missing");
        let common =
            counts.iter().max_by_key(|(_, count)| **count).map_or("string", |(kind, _)| kind);
        if let Some(missing) = missing {
            let detail = format!(
                "{missing} documents lack this key field or hold null, and a unique index takes those \
                 for one key. Unless you know their keys, the fix makes one from each _id."
            );
            let fix = match common {
                "string" => update(doc! { field: null }, doc! { "$toString": "$_id" }),
                _ => format!(
                    "set {field} to a {common} in the documents that {} finds",
                    fix::json(&doc! { field: null })
                ),
            };
            exam.find(Warning, "missing_keys", &subject, detail, fix);
        }
        if counts.len() > 1 {
            let listed: Vec<_> =
                counts.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
            let detail = format!(
                "It holds {}. Values of two types are different keys: 7 is not \"7\".",
                listed.join(", ")
            );
            let (value, to) =
                (format!("${field}"), if common == "number" { "long" } else { common });
            let others = doc! { field: { "$not": { "$type": common }, "$ne": null } };
            let fix = match field.as_str() {
                "_id" => format!(
                    "insert the documents that {} finds again under an _id of the type {to}",
                    fix::json(&others)
                ),
                _ => update(
                    others,
                    doc! { "$convert": { "input": &value, "to": to, "onError": &value } },
                ),
            };
            exam.find(Serious, "mixed_key_types", &subject, detail, fix);
        }
    }
    Ok(())
}

pub async fn check_stock(
    exam: Arc<Exam>,
    collection: Arc<Collection>,
    field: String,
) -> anyhow::Result<()> {
    let value = format!("${field}");
    let sums = doc! {
        "_id": null,
        "negative": { "$sum": { "$cond": [{ "$lt": [&value, 0] }, 1, 0] } },
        "short": { "$sum": { "$min": [&value, 0] } },
    };
    let pipeline =
        vec![doc! { "$match": { &field: { "$type": "number" } } }, doc! { "$group": sums }];
    let found = exam.aggregate(&collection, pipeline).await?.pop();
    let found = found.ok_or_else(|| anyhow::anyhow!("no document has a number in this field"))?;
    if let Some(count) = found.number("negative").filter(|count| *count > 0.0) {
        let detail = format!(
            "{count} documents are below zero, by {} in all: that much was oversold. Settle those \
             orders before the fix, and guard each decrement with {{{field}: {{$gte: quantity}}}}.",
            found.number("short").map_or("some".to_owned(), |short| (-short).to_string())
        );
        let statement =
            doc! { "q": { &field: { "$lt": 0 } }, "u": { "$set": { &field: 0 } }, "multi": true };
        let fix = fix::command(
            collection.database.name(),
            &doc! { "update": &collection.name, "updates": [statement] },
        );
        exam.find(Serious, "negative_stock", format!("{collection} {field}"), detail, fix);
    }
    Ok(())
}
