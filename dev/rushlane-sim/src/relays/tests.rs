//! Tests that need a longer outage than the fault phase has.

use fastrand::Rng;
use rushlane_core::sale::SaleBook;
use rushlane_engine::Config;

use super::Relays;
use super::log::Action;
use crate::coverage::Coverage;
use crate::history::Input;
use crate::instance::Instance;
use crate::model::Model;
use crate::models::SaleModel;
use crate::network::Network;

#[test]
fn a_position_that_could_not_be_saved_is_saved_after_the_outage() {
    let mut network = Network::new(Rng::with_seed(1));
    let mut relays = Relays::random::<SaleBook>(Rng::with_seed(1), 0);
    (relays.settings.types, relays.settings.starts_now) = (vec!["sale.created"], false);
    relays.heal();
    let mut instances = [Instance::<SaleModel>::start(&network, Config::default(), 1, 0, 0)];
    relays.start_copy(&mut instances[0]);
    instances[0].send(0, "quiet", Input::Request(SaleModel::set_up().remove(0)));

    // The store becomes unreachable after the book's only delivery, for so long that saving the
    // position times out.
    for now in (5..60_000).step_by(5) {
        let is_delivered = relays.log.lock().steps.iter().any(|it| it.action == Action::Accepted);
        network.faults.lost_request = f64::from(is_delivered && now < 40_000);
        network.tick(now, &mut Coverage::new());
        instances[0].run(now, 5);
        assert!(now >= 40_000 || !relays.is_up_to_date(&network.data, &instances));
    }
    assert!(relays.is_up_to_date(&network.data, &instances));
}
