//! Finds redundant indexes, and indexes that will outgrow the cache.

use std::sync::Arc;

use anyhow::Context;
use mongodb::bson::{DateTime, Document, doc};

use super::check_context::CheckContext;
use super::collection::{Collection, Index};
use super::fix;
use super::report::Severity::Warning;
use super::report::megabytes;
use crate::server::{self, Fields, number};

/// The storage engine starts to evict at this share of its cache.
const USABLE_CACHE: f64 = 0.8;
const FORECAST_DAYS: f64 = 30.0;
const DAY_MS: f64 = 86_400_000.0;

pub fn check_redundancy(context: &CheckContext, collection: &Collection) {
    let is_plain = |index: &&Index| {
        !index.is_unique()
            && !index.is_sparse_or_partial()
            && !index.options.contains_key("expireAfterSeconds")
            && !index.options.contains_key("prepareUnique")
            && collection.shard_key.as_ref() != Some(&index.key)
    };
    for plain in collection.indexes.iter().filter(is_plain) {
        // If two plain indexes cover each other, only one of them is redundant.
        let stays =
            |other: &&Index| !is_plain(other) || !covers(plain, other) || other.name < plain.name;
        let mut others =
            collection.indexes.iter().filter(|other| other.name != plain.name).filter(stays);
        if let Some(other) = others.find(|other| covers(other, plain)) {
            let (plain_key, other_key) = (fix::json(&plain.key), fix::json(&other.key));
            let detail = format!(
                "{plain_key} is a prefix of {} {other_key}, which serves the same queries. Each write pays for both.",
                other.name
            );
            let subject = format!("{collection} {}", plain.name);
            context.add_finding(
                Warning,
                "redundant_index",
                subject,
                detail,
                fix::drop_index(collection, &plain.name),
            );
        }
    }
}

/// Whether `wide` can serve every query that `narrow` can.
fn covers(wide: &Index, narrow: &Index) -> bool {
    let is_ordinary = |index: &Index| {
        index.key.iter().all(|(field, it)| number(it).is_some() && !field.contains("$**"))
    };
    let agrees = |sign: f64| {
        let mut pairs = wide.key.iter().zip(&narrow.key);
        pairs.all(|((a, wide_direction), (b, narrow_direction))| {
            a == b
                && number(wide_direction).zip(number(narrow_direction)).is_some_and(
                    |(wide_direction, narrow_direction)| {
                        wide_direction * narrow_direction * sign > 0.0
                    },
                )
        })
    };
    wide.key.len() >= narrow.key.len()
        && is_ordinary(wide)
        && !wide.is_sparse_or_partial()
        && !wide.options.is_set("hidden")
        && wide.options.get("collation") == narrow.options.get("collation")
        && (agrees(1.0) || agrees(-1.0))
}

pub async fn check_size(
    context: Arc<CheckContext>,
    collections: Vec<Arc<Collection>>,
) -> anyhow::Result<()> {
    context.require_mongod()?;
    let cache =
        server::status(&context.client).await?.number("wiredTiger.cache.maximum bytes configured");
    let cache = cache.context("the server does not tell the size of its cache")?;
    let (mut total, mut daily, mut largest) = (0.0, 0.0, (0.0, String::new()));
    for collection in collections.iter().filter(|it| !it.is_time_series) {
        let stats = context
            .aggregate(collection, vec![doc! { "$collStats": { "storageStats": {} } }])
            .await?;
        let bytes: f64 =
            stats.iter().filter_map(|it| it.number("storageStats.totalIndexSize")).sum();
        // Smaller indexes cannot change the result, so their growth is not worth a query.
        if bytes > cache / 1_000.0 {
            daily += age_in_days(&context, collection).await?.map_or(0.0, |days| bytes / days);
        }
        total += bytes;
        if bytes > largest.0 {
            largest = (bytes, collection.to_string());
        }
    }
    let (usable, expected) = (cache * USABLE_CACHE, total + daily * FORECAST_DAYS);
    if expected < usable {
        return Ok(());
    }
    let growth = match (usable - total) / daily {
        _ if daily == 0.0 => {
            "Their growth is unknown, because no _id tells an age of over a day".to_owned()
        }
        days if days <= 0.0 => format!("They grow by about {} a day", megabytes(daily)),
        days => {
            format!("At about {} a day, they pass 80% of it in {days:.0} days", megabytes(daily))
        }
    };
    let detail = format!(
        "The indexes take {} (most in {}), and the cache is {}. {growth}. Keep every unique index; one \
         that starts with a rising field needs only its newest part in memory. Put a new size of the cache \
         in mongod.conf too.",
        megabytes(total),
        largest.1,
        megabytes(cache)
    );
    let host = server::admin(&context.client, doc! { "hostInfo": 1 }).await?;
    // The rest of the memory is for connections and the file system's cache.
    let affordable = host.number("system.memLimitMB").unwrap_or_default() / 2.0;
    let needed = expected / USABLE_CACHE / 1_048_576.0;
    let fix = match needed < affordable {
        true => {
            let size = format!("cache_size={:.0}M", (needed * 1.5).max(256.0).min(affordable));
            fix::admin(&doc! { "setParameter": 1, "wiredTigerEngineRuntimeConfig": size })
        }
        false => "add memory, shard, or archive old documents: half of this machine's memory is too little".to_owned(),
    };
    context.add_finding(
        Warning,
        "indexes_exceed_cache",
        context.settings.database.as_deref().unwrap_or("deployment"),
        detail,
        fix,
    );
    Ok(())
}

/// The age of the oldest ObjectId. It is `None` if under a day, which is too short to estimate the
/// daily growth.
async fn age_in_days(
    context: &CheckContext,
    collection: &Collection,
) -> anyhow::Result<Option<f64>> {
    let pipeline = vec![
        doc! { "$match": { "_id": { "$type": "objectId" } } },
        doc! { "$sort": { "_id": 1 } },
        doc! { "$limit": 1 },
        doc! { "$project": { "_id": 1 } },
    ];
    let oldest: Option<Document> = context.aggregate(collection, pipeline).await?.pop();
    let created = oldest.and_then(|it| it.get_object_id("_id").ok()).map(|id| id.timestamp());
    let millis =
        created.map(|created| DateTime::now().timestamp_millis() - created.timestamp_millis());
    Ok(millis.map(|millis| millis as f64 / DAY_MS).filter(|days| *days >= 1.0))
}
