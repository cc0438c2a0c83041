//! Takes the key's index from plain, through blocking new duplicates, to unique.

use anyhow::Context;
use futures_util::TryStreamExt;
use mongodb::bson::{Bson, Document, doc};

use super::{Dedupe, tidy};

/// Old servers and shells also store a flag as any type of number.
fn is_set(index: &Document, option: &str) -> bool {
    let off = [false.into(), 0.into(), 0_i64.into(), 0.0.into()];
    index.get(option).is_some_and(|value| !off.contains(value))
}

impl Dedupe {
    /// Returns the name of a whole index on the key, and whether it is unique already.
    pub(super) async fn block_new_duplicates(&self) -> anyhow::Result<(String, bool)> {
        let listed = tidy(
            self.database()
                .run_cursor_command(doc! { "listIndexes": self.collection.name() })
                .await,
        )?;
        let mut indexes: Vec<Document> = tidy(listed.try_collect().await)?;
        indexes.retain(|index| {
            let is_plain = ["partialFilterExpression", "collation", "sparse", "hidden"]
                .iter()
                .all(|it| !is_set(index, it));
            let fits = |(field, order): (&String, &Bson)| {
                self.key.contains(field) && order.as_str().is_none()
            };
            is_plain
                && index
                    .get_document("key")
                    .is_ok_and(|it| it.len() == self.key.len() && it.iter().all(fits))
        });
        let is_unique = |index: &Document| is_set(index, "unique") || self.key == ["_id"];
        let existing = indexes.iter().max_by_key(|index| is_unique(index));
        let name = existing
            .and_then(|it| it.get_str("name").ok())
            .map_or_else(|| format!("{}_unique", self.key.join("_")), str::to_owned);
        if existing.is_none() {
            let pattern: Document =
                self.key.iter().map(|field| (field.clone(), Bson::Int32(1))).collect();
            let command = doc! { "createIndexes": self.collection.name(), "indexes": [{ "name": &name, "key": pattern }] };
            tidy(self.database().run_command(command).await).context("cannot index the key")?;
        }
        let is_unique = existing.is_some_and(is_unique);
        tidy(self.alter_index(&name, "prepareUnique", is_unique).await)
            .context("cannot block new duplicates")?;
        Ok((name, is_unique))
    }

    pub(super) async fn alter_index(
        &self,
        name: &str,
        option: &str,
        is_unique: bool,
    ) -> mongodb::error::Result<()> {
        if !is_unique {
            let command =
                doc! { "collMod": self.collection.name(), "index": { "name": name, option: true } };
            self.database().run_command(command).await?;
        }
        Ok(())
    }
}
