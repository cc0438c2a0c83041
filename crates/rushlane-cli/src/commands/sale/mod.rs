//! `rushlane sale`.

mod codes;
mod creating;
mod editing;
mod restocking;
mod settings;
mod showing;
mod spreadsheets;

use crate::api::{Api, ApiFlags};
use crate::verdict::Verdict;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print JSON instead of a table
    #[arg(long, global = true, env = "RUSHLANE_JSON")]
    json: bool,
    #[command(flatten)]
    api: ApiFlags,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the sales, with their status and their stock.
    List(showing::ListArgs),
    /// Show a sale's settings, its stock and its items.
    Show(showing::ShowArgs),
    /// Create a sale, with items from flags or from a spreadsheet.
    Create(creating::Args),
    /// Change the settings of a sale or of one item, or add items.
    Edit(editing::Args),
    /// Stop new claims for now. Holds can still be confirmed.
    Pause(editing::Target),
    /// Accept claims again after a pause.
    Resume(editing::ResumeArgs),
    /// End a sale, so that it can be deleted. Holds can still be confirmed.
    Close(editing::Target),
    /// Add or remove units, now or at a set time.
    Restock(restocking::Args),
    /// List an item's coupon codes, load them from a spreadsheet, or generate them.
    Codes(codes::Args),
}

pub async fn run(Args { action, json, api: at }: Args) -> anyhow::Result<Verdict> {
    let set_state = async |target, state, may_reopen| {
        Api::with(&at, false, async |api| {
            editing::set_state(api, &target, state, may_reopen, json).await
        })
        .await
    };
    match action {
        Action::List(args) => {
            Api::with(&at, false, async |api| showing::list(api, args, json).await).await
        }
        Action::Show(args) => {
            Api::with(&at, false, async |api| showing::show(api, args, json).await).await
        }
        // It reads its file first, so that a bad one leaves no new store behind.
        Action::Create(args) => creating::run(&at, args, json).await,
        Action::Edit(args) => {
            Api::with(&at, false, async |api| editing::edit(api, args, json).await).await
        }
        Action::Pause(target) => set_state(target, "paused", false).await,
        Action::Resume(args) => set_state(args.target, "open", args.reopen).await,
        Action::Close(target) => set_state(target, "closed", false).await,
        Action::Restock(args) => {
            Api::with(&at, false, async |api| restocking::run(api, args, json).await).await
        }
        Action::Codes(args) => {
            Api::with(&at, false, async |api| codes::run(api, args, json).await).await
        }
    }?;
    Ok(Verdict::Fine)
}
