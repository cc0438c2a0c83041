use std::collections::HashSet;

use super::*;

fn upload(sku: &str, id: &str, codes: &[&str]) -> Command {
    let codes = NewCodes::Listed(codes.iter().map(|&code| code.to_owned()).collect());
    Command::add_codes("s", (sku, id), codes, [0; 32]).unwrap()
}

fn claim_code(id: &str, code: &str, unnamed: usize) -> Command {
    let lines = std::iter::repeat_n(Line::new("x", 1), unnamed).chain([Line::code("x", code)]);
    Command::claim("s", id.to_owned(), NewClaim::basket(id, lines)).unwrap()
}

#[test]
fn a_code_belongs_to_one_claim_at_a_time_however_it_is_spelled() {
    let mut book = open(NewSale::new([NewItem::new("x", 0), NewItem::new("y", 1)]).hold_seconds(1));
    let only = |refund: NewRefund, code| refund.only([Line::code("x", code)]);
    expect(
        &mut book,
        [
            (upload("y", "u", &["A-1"]), "invalid_request"),
            (upload("x", "u", &["\u{feff}A-1\r\n", "b2", "a 1"]), "done A-1,b2"),
            (upload("x", "u", &["B2", "a1", "a1"]), "replayed A-1,b2"),
            (upload("x", "u", &["b2"]), "id_reused"),
            (upload("x", "v", &["B-2", "C3"]), "done C3"),
            (Command::adjust("s", "1", vec![Delta::new("x", 1)]).unwrap(), "invalid_request"),
            (claim_code("1", "none", 0), "code_unavailable"),
            (claim_code("1", "ａ－１\u{3000}", 1), "won A-1 b2"),
            (claim_code("1", "a1", 1), "held A-1 b2"),
            (claim_code("1", "b2", 1), "id_reused"),
            (claim_code("2", "B 2", 0), "code_unavailable"),
            (settle("1", Settlement::Release), "released"),
            (claim_code("2", "B 2", 2), "won b2 A-1 C3"),
            (settle("2", Settlement::Confirm), "confirmed b2 A-1 C3"),
            (refund("2", "r", only(NewRefund::without_restock(), "c3")), "done confirmed"),
            (refund("2", "s", only(NewRefund::restocking(), "c3")), "code_unavailable"),
            (refund("2", "s", NewRefund::restocking()), "done refunded"),
            (claim_code("3", "C3", 0), "code_unavailable"),
            (claim_code("3", "A1", 0), "won A-1"),
        ],
    );
    book.now = Millis(1_000);
    expect(
        &mut book,
        [
            (settle("3", Settlement::Confirm), "hold_expired"),
            (claim("4", "d", &[("x", 1)]), "won A-1"),
            (settle("3", Settlement::ConfirmOrReacquire), "code_unavailable"),
        ],
    );
}

#[test]
fn generated_codes_are_each_given_once_across_pages() {
    let mut book = open(NewSale::new([NewItem::new("x", 0)]));
    let mut unsold = HashSet::new();
    for (secret, count) in [(1, 1_000), (2, 63), (3, 137)] {
        let codes = NewCodes::Generated(count);
        let generate = Command::add_codes("s", ("x", &count.to_string()), codes, [secret; 32]);
        let Ok(Reply::CodesAdded(added)) = book.run(generate.unwrap()) else { panic!("no codes") };
        unsold.extend(added.value.codes);
    }
    assert!(unsold.len() == 1_200 && unsold.iter().all(|code| code.len() == 19));
    expect(&mut book, [(claim("greedy", "a", &[("x", 1_001)]), "too_large")]);
    let claims: Vec<_> = (0..12).map(|id| claim(&id.to_string(), "a", &[("x", 100)])).collect();
    for reply in book.run_batch(&claims) {
        let Ok(Reply::Claim(claim)) = reply else { panic!("{reply:?}") };
        assert!(claim.value.items[0].codes.iter().all(|code| unsold.remove(code)));
    }
    assert!(unsold.is_empty());
    expect(&mut book, [(claim("late", "a", &[("x", 1)]), "sold_out")]);
}

#[test]
fn the_audit_detects_a_code_in_two_claims() {
    let mut book = open(NewSale::new([NewItem::new("x", 0)]));
    book.run_batch(&[
        upload("x", "u", &["A", "B"]),
        claim_code("1", "A", 0),
        claim_code("2", "B", 0),
    ]);
    let record = book.records.get_mut(&("claims", "2".to_owned())).unwrap();
    *record =
        str::from_utf8(record).unwrap().replace(r#""B","place":1"#, r#""A","place":0"#).into();
    let problems = book.audit().1;
    assert!(problems.len() == 2 && problems[0].contains("mark on code \"x #0"), "{problems:?}");
}
