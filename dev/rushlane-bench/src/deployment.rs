//! A server on a replica set of its own, and the ways to measure a load on it.

use rushlane_testkit::Server;

use crate::load::driver::{Plan, closed_loop};
use crate::load::http::{HttpClient, Requests};
use crate::load::requests::new_sales;
use crate::load::tally::Failure;
use crate::load::wrk::Wrk;
use crate::meter::Meter;
use crate::rig::Rig;
use crate::run::Run;
use crate::store::Store;

/// Opening more books at once than this would be an overload test of its own.
pub const SET_UP_CLIENTS: u64 = 50;

pub struct Deployment {
    pub server: Server,
    pub store: Store,
    pub rig: Rig,
    primary: usize,
}

/// One load, measured to two ends.
pub struct Stages {
    pub answered: Run,
    pub checkpointed: Run,
}

impl Deployment {
    /// One member, and `sales` sales that allow one unit per buyer.
    pub async fn with_sales(binary: &str, sales: u64) -> Self {
        let deployment = Self::start(binary, 1, &[]).await;
        deployment.create_sales(sales, 1).await;
        deployment
    }

    /// `flags` are those of `serve`.
    pub async fn start(binary: &str, members: usize, flags: &[&str]) -> Self {
        let rig = Rig::start(binary, members).await;
        let server = Server::start(rig.command("serve").args(flags)).await;
        let store = Store(rig.cluster.database("rushlane").await);
        Self { server, store, primary: rig.cluster.primary().await, rig }
    }

    pub async fn create_sales(&self, count: u64, per_user: u64) {
        let plan = Plan { clients: SET_UP_CLIENTS, ..Plan::singles(count) };
        self.complete(&plan, &new_sales(per_user)).await;
    }

    /// The primary is the first `mongod`.
    pub fn meter(&self) -> Meter {
        let mut members: Vec<_> = self.rig.cluster.nodes.iter().map(|it| &it.process).collect();
        members.swap(0, self.primary);
        let mut meter = Meter::start();
        meter.watch("rushlane", [&self.server.process]);
        meter.watch("mongod", members);
        meter
    }

    pub fn run_wrk(&self, start: impl FnOnce(&Server) -> Wrk) -> Run {
        let mut meter = self.meter();
        let tally = start(&self.server).finish().tally();
        Run { tally, usage: meter.lap() }
    }

    /// Measures a closed-loop load until its last answer.
    pub async fn run(&self, plan: &Plan, requests: &Requests) -> Run {
        let clients = HttpClient::pool(&self.server, plan.clients, requests).await;
        let mut meter = self.meter();
        let tally = closed_loop(clients, plan).await;
        Run { tally, usage: meter.lap() }
    }

    /// Extends a run that has just ended until its checkpoint is complete.
    pub async fn checkpoint(&self, answered: Run) -> Stages {
        let (mut meter, mut tally) = (self.meter(), answered.tally.clone());
        tally.add_failures(Failure::Unfinished, self.store.await_checkpoint().await);
        let checkpointed = Run { tally, usage: answered.usage.clone() + meter.lap() };
        Stages { answered, checkpointed }
    }

    /// Measures a load until it is checkpointed. It panics unless every operation succeeds in the
    /// end, because later steps rely on them.
    pub async fn complete(&self, plan: &Plan, requests: &Requests) -> Run {
        let run = self.checkpoint(self.run(plan, requests).await).await.checkpointed;
        assert!(!run.tally.failures.contains_key(&Failure::Unfinished), "the checkpoint is stuck");
        let operations = plan.numbers.end - plan.numbers.start;
        assert_eq!(run.tally.wins, operations, "failures: {:?}", run.tally.failures);
        run
    }
}
