//! A call about many books gives each the result that it would get alone.

use rushlane_core::Millis;
use rushlane_engine::store::{Appended, BookId, Change, Entry, EntryRange, Lease};
use rushlane_testkit::{TestStore, on_both_stores};

use super::{KIND, append, book, entry, open, record, shelf};

on_both_stores!(
    a_taken_number_concerns_only_its_own_entry,
    ranges_read_together_equal_ranges_read_alone,
    records_of_many_books_stay_apart,
    each_book_has_its_own_watermark_lease_and_tickets,
);

fn each<T, const N: usize>(requests: [(&str, T); N]) -> [(BookId, T); N] {
    requests.map(|(name, request)| (book(name), request))
}

async fn a_taken_number_concerns_only_its_own_entry(test: TestStore) {
    let store = open(&test).await;
    append(&store, "c", &entry(1, 7, "{}")).await;
    // These bodies do not fit in one command.
    let (large, small) = (entry(1, 1, &"x".repeat(5 << 20)), entry(1, 1, "{}"));
    let entries = [("a", &large), ("b", &large), ("c", &small), ("d", &small), ("d", &small)];
    let results = store.append(&each(entries.map(|(name, it)| (name, it.clone())))).await.unwrap();
    let (yes, no) = (Appended::Durable, Appended::Duplicate);
    assert_eq!(results, [yes, yes, no, yes, no]);
    let ranges = each(["d", "c", "e"].map(|name| (name, EntryRange::tail(1, 9))));
    let links = store.links(&ranges).await.unwrap();
    assert_eq!(links, [vec![small.link], vec![entry(1, 7, "").link], vec![]]);
}

async fn ranges_read_together_equal_ranges_read_alone(test: TestStore) {
    let store = open(&test).await;
    // `gaps` lacks some entries, and the two large books together overflow a reply.
    let large = "x".repeat(3 << 20);
    let journals: [(_, Vec<_>, _); 5] = [
        ("gaps", vec![1, 2, 30, 31], "{}"),
        ("large", (1..5).collect(), &*large),
        ("large-too", (1..4).collect(), &*large),
        ("long", (1..300).collect(), "{}"),
        ("short", vec![1], "{}"),
    ];
    for (name, numbers, body) in &journals {
        let entries = numbers.iter().map(|&n| (book(name), entry(n, n.cast_signed(), body)));
        store.append(&Vec::from_iter(entries)).await.unwrap();
    }
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..40 {
        let names = ["gaps", "long", "short", "missing", "large", "large-too"];
        let names = &names[..if round < 4 { 6 } else { 4 }];
        let ranges = Vec::from_iter((0..8).map(|_| {
            let (from, limit) = ([1, 2, 3, 29, 297][rng.usize(..5)], rng.usize(1..6));
            let range = EntryRange { from, limit, is_known: rng.bool() };
            (book(names[rng.usize(..names.len())]), range)
        }));
        let (entries, links) =
            tokio::try_join!(store.entries(&ranges), store.links(&ranges)).unwrap();
        for (((id, range), entries), links) in ranges.iter().zip(entries).zip(links) {
            let numbers = journals.iter().filter(|it| it.0 == id.name()).flat_map(|it| &it.1);
            let expected = numbers.copied().filter(|n| *n >= range.from).take(range.limit);
            let (expected, n) = (Vec::from_iter(expected), |entry: &Entry| entry.link.n);
            assert_eq!(Vec::from_iter(links.iter().map(|it| it.n)), expected, "{id} {range:?}");
            // Two large entries fill a page, which may then end early.
            let is_cut = id.name().starts_with("large") && entries.len() >= 2;
            let expected = if is_cut { &expected[..entries.len()] } else { &expected };
            assert_eq!(Vec::from_iter(entries.iter().map(n)), expected, "{id} {range:?}");
        }
    }
}

async fn records_of_many_books_stay_apart(test: TestStore) {
    let store = open(&test).await;
    let version = |name: &str, key: usize, n| {
        record(&format!("k/{key:03}"), n, &format!(r#"{{"of":"{name}","v":{n}}}"#))
    };
    // More records than one statement replaces, and one book twice.
    let save = async |numbers: [u64; 3], is_new| {
        let changes = ["a", "a-b", "a"].into_iter().zip(numbers).map(|(name, n)| {
            let change = |key| Change { record: version(name, key, n), is_new };
            (book(name), (0..300).map(change).collect())
        });
        store.save(&KIND, &Vec::from_iter(changes)).await.unwrap();
    };
    for (numbers, is_new, expected) in
        [([1, 5, 2], true, [2, 5]), ([7, 6, 3], false, [7, 6]), ([8, 4, 8], false, [8, 6])]
    {
        save(numbers, is_new).await;
        for (name, n) in ["a", "a-b"].into_iter().zip(expected) {
            let expected = Vec::from_iter((0..300).map(|key| version(name, key, n)));
            assert_eq!(store.scan(&shelf(name), "", 999).await.unwrap(), expected);
        }
    }
    let keys = ["a-b", "c", "a", "a"].map(|name| (name, ["none".into(), "k/007".into()].into()));
    let (a, b) = (vec![version("a", 7, 8)], vec![version("a-b", 7, 6)]);
    assert_eq!(store.load(&KIND, &each(keys)).await.unwrap(), [b, vec![], a.clone(), a]);
}

async fn each_book_has_its_own_watermark_lease_and_tickets(test: TestStore) {
    let store = open(&test).await;
    store.register(&["a", "b", "a"].map(book)).await.unwrap();
    store.raise_watermark(&each([("a", 3), ("b", 5), ("a", 1), ("c", 9)])).await.unwrap();
    let books = ["c", "b", "a"].map(book);
    let watermarks = store.status(&books).await.unwrap().into_iter().map(|it| Some(it?.watermark));
    assert_eq!(Vec::from_iter(watermarks), [None, Some(5), Some(3)]);

    let lease = |holder| Lease { holder, now: Millis(10), until: Millis(20), horizon: Millis(50) };
    let leases = each([("a", lease(1)), ("a", lease(2)), ("b", lease(2)), ("c", lease(2))]);
    assert_eq!(store.lease(&leases).await.unwrap(), [true, false, true, false]);

    let floors = each([("a", 0), ("b", 10), ("a", 0), ("c", 4)]);
    assert_eq!(store.take_ticket(&floors).await.unwrap(), [1, 11, 2, 4]);
    assert_eq!(store.last_ticket(&books).await.unwrap(), [0, 11, 2]);
}
