use super::*;
use Settlement::{Confirm, ConfirmOrReacquire, Extend, Release};

fn held_sale(total: u64) -> Desk<SaleBook> {
    open(NewSale::new([NewItem::new("x", total).per_user(3)]).hold_seconds(10))
}

fn extend(millis: i64) -> Settlement {
    Extend(Millis(millis).into())
}

/// A sale in which the claim `1` is in `state`.
fn sale_with_claim(state: &str) -> Desk<SaleBook> {
    let mut desk = held_sale(5);
    let steps = [
        claim("1", "a", &[("x", 2)]),
        settle("1", Confirm),
        refund("1", "0", NewRefund::restocking()),
    ];
    let count = match state {
        "unknown" => 0,
        "confirmed" => 2,
        "refunded" => 3,
        _ => 1,
    };
    desk.run_batch(&steps[..count]);
    if state == "released" {
        desk.run(settle("1", Release)).unwrap();
    }
    desk.now = Millis(if state == "held" { 9_999 } else { 10_000 });
    desk
}

#[test]
fn every_state_answers_every_verb_by_the_table() {
    let verbs = [Confirm, ConfirmOrReacquire, Release, extend(20_000)].map(|it| settle("1", it));
    let verbs = [&verbs[..], &[refund("1", "r", NewRefund::restocking())]].concat();
    let wrong = "wrong_state";
    for (state, answers) in [
        ("unknown", ["not_found", "not_found", "released", "not_found", "not_found"]),
        ("held", ["confirmed", "confirmed", "released", "held", wrong]),
        ("confirmed", ["confirmed", "confirmed", wrong, wrong, "done refunded"]),
        ("expired", ["hold_expired", "confirmed", "expired", "hold_expired", wrong]),
        ("released", [wrong, wrong, "released", wrong, wrong]),
        ("refunded", [wrong; 5]),
    ] {
        for (verb, answer) in verbs.iter().zip(answers) {
            expect(&mut sale_with_claim(state), [(verb.clone(), answer)]);
        }
    }
}

#[test]
fn an_expiry_returns_units_and_allowance_and_a_late_confirm_needs_both() {
    let mut desk = held_sale(4);
    expect(&mut desk, [(claim("1", "a", &[("x", 3)]), "won"), (stock("x"), "1/3/0")]);
    let sweep = || SaleBook::expire("s", "1".into());
    desk.now = Millis(9_999);
    expect(&mut desk, [(sweep(), "done"), (claim("2", "a", &[("x", 1)]), "limit_reached")]);
    desk.now = Millis(10_000);
    let close = Command::edit("s", SaleEdit::default().state(SaleState::Closed), None).unwrap();
    expect(
        &mut desk,
        [
            (sweep(), "done"),
            (sweep(), "done"),
            (stock("x"), "4/0/0"),
            (claim("1", "a", &[("x", 3)]), "expired"),
            (claim("2", "a", &[("x", 1)]), "won"),
            (claim("3", "b", &[("x", 2)]), "won"),
            (close, "version 2"),
            (settle("1", ConfirmOrReacquire), "limit_reached"),
            (settle("2", Release), "released"),
            (settle("1", ConfirmOrReacquire), "sold_out"),
            (settle("3", Release), "released"),
            (settle("1", ConfirmOrReacquire), "confirmed"),
            (stock("x"), "1/0/3"),
        ],
    );
}

#[test]
fn an_extension_only_lengthens() {
    let mut desk = sale_with_claim("held");
    desk.events.clear();
    expect(
        &mut desk,
        [
            (settle("1", extend(30_000)), "held"),
            (settle("1", extend(20_000)), "held"),
            (settle("1", extend(9_999)), "invalid_request"),
            (settle("1", extend(367 * 24 * 3_600_000)), "invalid_request"),
        ],
    );
    for (now, state) in [(29_999, "held"), (30_000, "expired")] {
        desk.now = Millis(now);
        expect(&mut desk, [(Command::read_claim("s", "1").unwrap(), state)]);
    }
    assert_eq!(desk.take_event_types(), ["claim.extended", "claim.expired"]);
}

#[test]
fn a_replay_is_compared_with_the_hold_that_applied() {
    let mut desk = held_sale(9);
    let holding = |id: &str, seconds| {
        Command::claim("s", id.into(), NewClaim::one("a", "x").hold_seconds(seconds)).unwrap()
    };
    let edit = Command::edit("s", SaleEdit::default().hold_seconds(None), None).unwrap();
    expect(
        &mut desk,
        [
            (claim("1", "a", &[("x", 1)]), "won"),
            (holding("1", 10), "held"),
            (holding("1", 11), "id_reused"),
            (holding("2", 11), "won"),
            (claim("2", "a", &[("x", 1)]), "id_reused"),
            (edit, "version 2"),
            (claim("1", "a", &[("x", 1)]), "held"),
            (claim("3", "a", &[("x", 1)]), "won"),
            (stock("x"), "6/2/1"),
        ],
    );
}

#[test]
fn refunds_never_exceed_what_was_taken() {
    let mut desk = open(NewSale::new([NewItem::new("x", 5).per_user(3), NewItem::new("y", 5)]));
    let part = |refund: NewRefund, sku, units| refund.only([Line::new(sku, units)]);
    let (back, lost) = (NewRefund::restocking, NewRefund::without_restock);
    expect(
        &mut desk,
        [
            (claim("1", "a", &[("x", 3), ("y", 1)]), "won"),
            (refund("1", "a", part(lost(), "x", 1)), "done confirmed"),
            (claim("2", "a", &[("x", 1)]), "limit_reached"),
            (refund("1", "a", part(lost(), "x", 1)), "replayed confirmed"),
            (refund("1", "a", part(back(), "x", 1)), "id_reused"),
            (refund("1", "a", lost()), "id_reused"),
            (refund("1", "b", part(back(), "x", 3)), "exceeds_refundable"),
            (refund("1", "b", part(back(), "z", 1)), "not_found"),
            (refund("1", "b", back()), "done refunded"),
            (
                refund("1", "b", back().only([Line::new("y", 1), Line::new("x", 2)])),
                "replayed refunded",
            ),
            (refund("1", "a", part(lost(), "x", 1)), "replayed refunded"),
            (stock("x"), "4/0/1"),
            (claim("2", "a", &[("x", 3)]), "limit_reached"),
            (claim("2", "a", &[("x", 2)]), "won"),
        ],
    );
}

#[test]
fn each_event_of_one_entry_shows_the_claim_as_it_left_it() {
    let mut desk = held_sale(5);
    desk.events.clear();
    let refund = refund("1", "r", NewRefund::restocking());
    desk.run_batch(&[claim("1", "a", &[("x", 1)]), settle("1", Confirm), refund]);
    let data: Vec<serde_json::Value> = desk.events.iter().map(|it| it.data().unwrap()).collect();
    let shown = data.iter().map(|it| [&it["state"], &it["expires_at"], &it["refund"]["id"]]);
    let expected =
        r#"[["held","1970-01-01T00:00:10Z",null],["confirmed",null,null],["refunded",null,"r"]]"#;
    assert_eq!(serde_json::json!(shown.collect::<Vec<_>>()).to_string(), expected);
}
