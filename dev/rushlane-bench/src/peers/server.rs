//! The work on Rushlane as it runs in production: over HTTP, on three members.

use super::work::{Work, confirming};
use crate::deployment::{Deployment, Stages};
use crate::load::driver::Plan;
use crate::load::requests::{Claims, across_books, confirms};
use crate::load::tally::Failure;

pub async fn run(binary: &str, work: Work, plan: &Plan) -> Stages {
    let deployment = Deployment::start(binary, 3, &[]).await;
    deployment.create_sales(work.sales(), 1).await;
    let claims = if work == Work::PayLater { Claims::HOLDS } else { Claims::ORDERS };
    let claims = claims.over(work.sales());
    let claims = if work == Work::ManySales { across_books(claims) } else { claims };
    let run = deployment.run(plan, &claims).await;
    let mut stages = deployment.checkpoint(run).await;
    if work == Work::PayLater {
        let holds = stages.answered.tally.wins;
        let run = deployment.run(&confirming(plan, holds), &confirms(holds)).await;
        let confirmed = deployment.checkpoint(run).await;
        stages = Stages {
            answered: stages.answered.followed_by(confirmed.answered),
            checkpointed: stages.checkpointed.followed_by(confirmed.checkpointed),
        };
    }
    let tally = &stages.checkpointed.tally;
    if !tally.failures.contains_key(&Failure::Unfinished) {
        // A request that failed may have won all the same.
        let stored = deployment.store.claims("confirmed").await;
        assert!((tally.wins..=tally.wins + tally.failed()).contains(&stored), "{stored} stored");
    }
    deployment.rig.verify();
    stages
}
