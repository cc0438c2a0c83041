//! A thousand clicks by 500 buyers on 100 units, in collections of your own.
//!
//! `cargo run -p rushlane --example take -- mongodb://localhost/scratch`

use futures_util::future::try_join_all;
use rushlane::collections::{Stock, StockFields, Take, Taken};
use rushlane::mongodb::bson::{Document, doc};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let uri = std::env::args().nth(1).ok_or("give the URI of a scratch database")?;
    let database = rushlane::connect_mongodb(&uri, &Default::default()).await?;
    let products = database.collection::<Document>("seckill_products");
    let orders = database.collection::<Document>("seckill_orders");
    let product = doc! { "name": "moutai", "stock": 100, "status": "active" };
    let id = products.insert_one(product).await?.inserted_id;

    let fields = StockFields::default().version("version").record("productId", "userId", "count");
    let stock = Stock::open(&products, &orders, fields).await?;
    let click = |number: u32| {
        let take = Take::new(&id, format!("user-{}", number / 2));
        stock.take(take.filter(doc! { "status": "active" }).record(doc! { "state": "unpaid" }))
    };
    let answers = try_join_all((0..1_000).map(click)).await?;
    let wins = answers.iter().filter(|answer| matches!(answer, Taken::Won(_))).count();
    println!("{wins} won, with {} orders", orders.count_documents(doc! { "productId": id }).await?);
    Ok(())
}
