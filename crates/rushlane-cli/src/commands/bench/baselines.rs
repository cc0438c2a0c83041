//! The baselines: the usual ways to sell from one document, each written as well as it can be.
//!
//! All write with `w: majority`, as Rushlane does, and record a win under a unique index on the
//! buyer. A buyer keeps its connection for a whole attempt, so nobody queues for the pool while
//! holding a lock or a version. After a conflict, the buyer retries with backoff.

use std::fmt;
use std::sync::Arc;

use clap::ValueEnum;
use futures_util::future::try_join_all;
use mongodb::bson::{DateTime, Document, doc};
use mongodb::error::{Error, TRANSIENT_TRANSACTION_ERROR, UNKNOWN_TRANSACTION_COMMIT_RESULT};
use mongodb::options::{IndexOptions, ReadConcern};
use mongodb::{ClientSession, Collection, Database, IndexModel};
use rushlane::collections::{self, Stock, StockFields, Take, Taken};
use tokio::sync::Semaphore;

use super::workloads::{MERCHANT, WALLET_FUNDS, WALLETS, Workload, wallet_of};
use rushlane_load::{Attempt, Outcome, SKU, Shop, Totals};
use rushlane_mongo::errors::is_duplicate_key;

const COMMIT_ATTEMPTS: usize = 5;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Method {
    /// Read the stock, subtract one, and write it back
    ReadThenWrite,
    /// A guarded $inc, then a uniquely indexed insert
    Recipe,
    /// findOneAndUpdate on a version that was just read
    Version,
    /// A transaction per buyer
    Transaction,
    /// The library's Stock::take, on the same collections as the recipe
    Take,
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| formatter.write_str(value.get_name()))
    }
}

#[derive(Clone)]
pub struct Baseline {
    method: Method,
    products: Collection<Document>,
    orders: Collection<Document>,
    connections: Arc<Semaphore>,
    total: i64,
    /// Whether a transaction moves money from a wallet to the merchant, rather than selling a unit.
    is_transfer: bool,
    stock: Option<Stock>,
}

impl Baseline {
    pub async fn prepare(
        method: Method,
        database: Database,
        pool: u32,
        total: u64,
        workload: Workload,
    ) -> anyhow::Result<Self> {
        let mut shop = Self {
            method,
            products: database.collection("products"),
            orders: database.collection("orders"),
            connections: Arc::new(Semaphore::new(pool as usize)),
            total: total.cast_signed(),
            is_transfer: workload == Workload::Transfers,
            stock: None,
        };
        if shop.is_transfer {
            let wallet = |number| doc! { "_id": format!("wallet-{number}"), "balance": WALLET_FUNDS.cast_signed() };
            let merchant = doc! { "_id": MERCHANT, "balance": 0_i64 };
            shop.products.insert_many((0..WALLETS).map(wallet).chain([merchant])).await?;
            database.create_collection(shop.orders.name()).await?;
            return Ok(shop);
        }
        shop.products
            .insert_one(doc! { "_id": SKU, "stock": shop.total, "version": 0_i64 })
            .await?;
        let unique = IndexOptions::builder().unique(true).build();
        let index = IndexModel::builder().keys(doc! { "sku": 1, "user": 1 }).options(unique);
        shop.orders.create_index(index.build()).await?;
        if method == Method::Take {
            let fields = StockFields::default().record("sku", "user", "quantity");
            shop.stock = Some(Stock::open(&shop.products, &shop.orders, fields).await?);
        }
        Ok(shop)
    }

    pub async fn clean_up(self) -> Result<(), Error> {
        self.products.drop().await?;
        self.orders.drop().await?;
        self.orders.client().clone().shutdown().immediate(true).await;
        Ok(())
    }

    async fn read_then_write(&self, attempt: &Attempt) -> Result<Outcome, Error> {
        let (stock, _) = self.stock_and_version().await?;
        if stock <= 0 {
            return Ok(Outcome::SoldOut);
        }
        self.products
            .update_one(doc! { "_id": SKU }, doc! { "$set": { "stock": stock - 1 } })
            .await?;
        self.record(attempt).await
    }

    async fn recipe(&self, attempt: &Attempt) -> Result<Outcome, Error> {
        if self.products.update_one(in_stock(), take_one()).await?.matched_count == 0 {
            return Ok(Outcome::SoldOut);
        }
        self.record(attempt).await
    }

    async fn version(&self, attempt: &Attempt) -> Result<Outcome, Error> {
        let (stock, version) = self.stock_and_version().await?;
        if stock <= 0 {
            return Ok(Outcome::SoldOut);
        }
        let unchanged = doc! { "_id": SKU, "version": version };
        let take = doc! { "$inc": { "stock": -1_i64, "version": 1_i64 } };
        match self.products.find_one_and_update(unchanged, take).await? {
            Some(_) => self.record(attempt).await,
            None => Ok(Outcome::TryAgain),
        }
    }

    async fn transaction(&self, attempt: &Attempt) -> Result<Outcome, Error> {
        let mut session = self.products.client().start_session().await?;
        session.start_transaction().read_concern(ReadConcern::snapshot()).await?;
        let result = self.take_and_commit(&mut session, attempt).await;
        if !matches!(result, Ok(Outcome::Won)) {
            // This fails if the commit was sent, and then there is nothing to abort.
            _ = session.abort_transaction().await;
        }
        match result {
            Err(error) if error.contains_label(TRANSIENT_TRANSACTION_ERROR) => {
                Ok(Outcome::TryAgain)
            }
            Err(error) if is_duplicate_key(&error) => Ok(Outcome::LimitReached),
            result => result,
        }
    }

    async fn take_and_commit(
        &self,
        session: &mut ClientSession,
        attempt: &Attempt,
    ) -> Result<Outcome, Error> {
        let (guard, change) = if self.is_transfer {
            // The hot document goes first, so that a conflict wastes the least.
            let credit = self
                .products
                .update_one(doc! { "_id": MERCHANT }, doc! { "$inc": { "balance": 1_i64 } });
            credit.session(&mut *session).await?;
            let has_funds = doc! { "_id": wallet_of(&attempt.id), "balance": { "$gte": 1 } };
            (has_funds, doc! { "$inc": { "balance": -1_i64 } })
        } else {
            (in_stock(), take_one())
        };
        let taken = self.products.update_one(guard, change).session(&mut *session).await?;
        if taken.matched_count == 0 {
            return Ok(Outcome::SoldOut);
        }
        self.orders.insert_one(order(attempt)).session(&mut *session).await?;
        for _ in 1..COMMIT_ATTEMPTS {
            match session.commit_transaction().await {
                Err(error) if error.contains_label(UNKNOWN_TRANSACTION_COMMIT_RESULT) => {}
                result => return result.map(|()| Outcome::Won),
            }
        }
        session.commit_transaction().await.map(|()| Outcome::Won)
    }

    /// Records the win, or gives the unit back if the buyer has one already.
    async fn record(&self, attempt: &Attempt) -> Result<Outcome, Error> {
        match self.orders.insert_one(order(attempt)).await {
            Err(error) if is_duplicate_key(&error) => {
                let give_back = doc! { "$inc": { "stock": 1_i64 } };
                self.products.update_one(doc! { "_id": SKU }, give_back).await?;
                Ok(Outcome::LimitReached)
            }
            result => result.map(|_| Outcome::Won),
        }
    }

    /// Uses a local read, because a majority read would return a version that is already outdated.
    async fn stock_and_version(&self) -> Result<(i64, i64), Error> {
        let read = self.products.find_one(doc! { "_id": SKU }).read_concern(ReadConcern::local());
        let product = read.await?.unwrap_or_default();
        Ok((product.get_i64("stock")?, product.get_i64("version")?))
    }
}

impl Shop for Baseline {
    async fn buy(&self, attempts: Vec<Attempt>) -> anyhow::Result<Vec<Outcome>> {
        if let Some(stock) = &self.stock {
            return try_join_all(attempts.into_iter().map(|attempt| take(stock, attempt))).await;
        }
        let _connection = self.connections.acquire().await?;
        let mut outcomes = Vec::new();
        for attempt in &attempts {
            outcomes.push(match self.method {
                Method::ReadThenWrite => self.read_then_write(attempt).await?,
                Method::Recipe => self.recipe(attempt).await?,
                Method::Version => self.version(attempt).await?,
                Method::Transaction | Method::Take => self.transaction(attempt).await?,
            });
        }
        Ok(outcomes)
    }

    async fn totals(&self) -> anyhow::Result<Totals> {
        let deducted = if self.is_transfer {
            let merchant = self.products.find_one(doc! { "_id": MERCHANT }).await?;
            merchant.unwrap_or_default().get_i64("balance")?
        } else {
            self.total - self.stock_and_version().await?.0
        };
        let claims = self.orders.count_documents(doc! {}).await?;
        Ok(Totals { deducted: deducted.try_into()?, claims })
    }
}

async fn take(stock: &Stock, Attempt { id, user }: Attempt) -> anyhow::Result<Outcome> {
    let record = doc! { "_id": id, "at": DateTime::now() };
    Ok(match stock.take(Take::new(SKU, user).record(record)).await {
        Ok(Taken::Won(_)) => Outcome::Won,
        Ok(Taken::Replayed(_)) => Outcome::Replayed,
        Ok(Taken::SoldOut { .. }) => Outcome::SoldOut,
        Ok(_) | Err(collections::Error::GaveUp(_)) => Outcome::TryAgain,
        Err(error) => return Err(error.into()),
    })
}

fn in_stock() -> Document {
    doc! { "_id": SKU, "stock": { "$gte": 1 } }
}

fn take_one() -> Document {
    doc! { "$inc": { "stock": -1_i64 } }
}

fn order(attempt: &Attempt) -> Document {
    doc! { "_id": &attempt.id, "sku": SKU, "user": &attempt.user, "at": DateTime::now() }
}
