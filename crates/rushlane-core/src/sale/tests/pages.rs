//! Large claims, and what reading them costs a batch.

use super::*;
use crate::check::PAGE_BYTES;

const CLAIMS: usize = 400;

/// The buyer `u` has claims of about 30 KB each.
fn sale_with_large_claims() -> TestBook<SaleBook> {
    let skus = Vec::from_iter((0..200).map(|number| format!("{number:0128}")));
    let mut book = open(NewSale::new(skus.iter().map(|sku| NewItem::new(sku, CLAIMS as u64))));
    let lines = Vec::from_iter(skus.iter().map(|sku| (sku.as_str(), 1)));
    book.run_batch(&Vec::from_iter((0..CLAIMS).map(|id| claim(&id.to_string(), "u", &lines))));
    book
}

#[test]
fn a_page_loads_little_more_than_it_holds_and_large_reads_count_as_effort() {
    let mut book = sale_with_large_claims();
    let claim_bytes = book.records[&("claims", "0".to_owned())].len();
    let read = Command::read_claims_of("s", "u", None, 1_000).unwrap();
    let Ok(Reply::Claims(page)) = book.run(read.clone()) else { panic!("no page") };
    let length = PAGE_BYTES.div_ceil(claim_bytes);
    assert_eq!((page.data.len(), page.next), (length, Some(length.to_string())));
    assert_eq!(book.loaded("claims"), length);

    assert!(book.effort_of(&read) >= (PAGE_BYTES >> 10) - length);
    for command in [
        Command::read_claim("s", "0").unwrap(),
        settle("0", Settlement::Confirm),
        claim("0", "u", &[("other", 1)]),
    ] {
        assert_eq!(book.effort_of(&command), claim_bytes >> 10, "{command:?}");
    }
}
