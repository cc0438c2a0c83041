//! Edits under a version: a stale one is refused, and a read-modify-write starts again.
//!
//! `cargo run -p rushlane --example optimistic -- mongodb://localhost/scratch`

use rushlane::collections::{Swap, Versioned};
use rushlane::mongodb::bson::doc;

#[derive(Debug, serde::Deserialize, serde::Serialize)]
struct Product {
    price: i64,
    version: i64,
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let uri = std::env::args().nth(1).ok_or("give the URI of a scratch database")?;
    let database = rushlane::connect_mongodb(&uri, &Default::default()).await?;
    let products = database.collection::<Product>("products");
    let id = products.insert_one(Product { price: 1_000, version: 1 }).await?.inserted_id;
    let products = Versioned::new(&products, "version");

    for price in [900, 800] {
        match products.compare_and_set(&id, 1, doc! { "$set": { "price": price } }).await? {
            Swap::VersionMismatch { version, .. } => {
                println!("{price} is stale: read version {version}")
            }
            other => println!("{other:?}"),
        }
    }
    let halve = |product: &Product| Some(doc! { "$set": { "price": product.price / 2 } });
    println!("{:?}", products.modify(&id, halve).await?);
    Ok(())
}
