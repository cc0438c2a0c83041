//! The metrics of relays.

use rushlane::relay::{Gauges, Relay};

use super::figure::Figure;

/// What these copies of relays have done. It costs no call to the store.
pub fn relay_figures(relays: &[Relay]) -> Vec<Figure> {
    let each = |figure: Figure, value: fn(Gauges) -> f64| {
        let add =
            |figure: Figure, it: &Relay| figure.series(&[("relay", it.name())], value(it.gauges()));
        relays.iter().fold(figure, add)
    };
    vec![
        each(Figure::gauge("relay_active", "1 on the copy that delivers."), |it| {
            u8::from(it.is_active).into()
        }),
        each(Figure::gauge("relay_lag_seconds", "Age of the oldest event that is owed."), |it| {
            it.lag.as_secs_f64()
        }),
        each(Figure::counter("relay_delivered", "Events delivered."), |it| it.delivered as f64),
        each(Figure::counter("relay_failures", "Attempts that failed."), |it| it.failures as f64),
        each(Figure::counter("relay_set_aside", "Events set aside."), |it| it.set_aside as f64),
    ]
}
