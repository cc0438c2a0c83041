//! Five debits at once, of a balance that covers one.
//!
//! `cargo run -p rushlane --example debit -- mongodb://localhost/scratch`

use futures_util::future::join_all;
use rushlane::collections::Transactions;
use rushlane::mongodb::bson::{Bson, Document, doc};
use rushlane::mongodb::{ClientSession, Database, error};

/// Returns whether the balance covered the debit. A refusal is also `Ok`, so that the commit
/// confirms the balance that was read.
async fn debit(session: &mut ClientSession, database: Database, id: Bson) -> error::Result<bool> {
    let (accounts, amount) = (database.collection::<Document>("accounts"), 60_i64);
    let account = accounts.find_one(doc! { "_id": &id }).session(&mut *session).await?;
    if account.unwrap_or_default().get_i64("balance")? < amount {
        return Ok(false);
    }
    let change = doc! { "$inc": { "balance": -amount } };
    accounts.update_one(doc! { "_id": &id }, change).session(&mut *session).await?;
    let entry = doc! { "account": id, "amount": -amount };
    database.collection("account_log").insert_one(entry).session(session).await?;
    Ok(true)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let uri = std::env::args().nth(1).ok_or("give the URI of a scratch database")?;
    let database = rushlane::connect_mongodb(&uri, &Default::default()).await?;
    let account = doc! { "balance": 100_i64 };
    let id = database.collection("accounts").insert_one(account).await?.inserted_id;

    let transactions = Transactions::new(database.client());
    let debits = (0..5).map(|_| {
        let (database, id) = (database.clone(), id.clone());
        transactions.run(move |session| Box::pin(debit(session, database.clone(), id.clone())))
    });
    for ran in join_all(debits).await {
        println!("{} after {:?}", if ran.result? { "paid" } else { "refused" }, ran.counts);
    }
    Ok(())
}
