//! Tests with randomly mutated files and numbers.

use super::*;

#[test]
fn fuzzed_files_are_read_or_refused() {
    let seeds = [
        "k,n,at,ok\n010,17.50,2020-02-29 23:59:59,true\n\"a,b\",-3,2020/1/2,false\n",
        "typed.string();n.int64();at.date(2006-01-02);x.decimal()\n1;2;2020-01-31;1.5\n",
        r#"{"k": 1, "at": {"$date": "2020-01-01T00:00:00Z"}, "n": [{"$numberLong": "5"}, 1.5]}"#,
        r#"[{"k": 1}, {"k": {"$date": 12}}]"#,
        "k; n; at\n1; 1.200,50; \"2020-02-29\"\n2; -3,5; 2020.1.2\n",
    ];
    let roles = [Role::Data, Role::Key, Role::Sum, Role::Order, Role::Event];
    let stored = [&[][..], &["string"], &["number"], &["date"]];
    let explicit_types = [&[][..], &[("n", "decimal")], &[("at", "date")]];
    for (index, case) in rushlane_testkit::mutations(&seeds).enumerate() {
        _ = read_with_key(&case.0, &[], ("", &[]));
        let column = (["k", "n", "at"][index / 60 % 3], stored[index % 4]);
        let read_options =
            ReadOptions { has_decimal_comma: index % 7 < 3, ..ReadOptions::default() };
        _ = read_with_options(
            &read_options,
            roles[index % 5],
            &case.0,
            explicit_types[index % 3],
            column,
        );
    }
}

#[test]
fn fuzzed_integers_come_back_as_written() {
    for case in rushlane_testkit::mutations(&["7", "1234567890123456"]) {
        let cell = case.text();
        if !cell.is_empty() && cell.bytes().all(|it| it.is_ascii_digit()) {
            let rows = read(format!("k,v\n{cell},1\n0.5,2\n"));
            let shown = match rows[0].as_ref().unwrap().get("k").unwrap() {
                Bson::Double(number) => format!("{number:.0}"),
                other => other.to_string().replace('"', ""),
            };
            assert_eq!(shown, cell);
        }
    }
}

#[test]
fn fuzzed_numbers_lose_no_digit() {
    let seeds = ["7", "1234567890123456", "17.5", "-98765432109876.54", "0.30000000000000004"];
    for (index, case) in rushlane_testkit::mutations(&seeds).enumerate() {
        let (cell, role) = (case.text(), [Role::Data, Role::Key, Role::Sum][index % 3]);
        if cell.parse::<f64>().is_err() || cell.contains(char::is_alphabetic) {
            continue;
        }
        let rows =
            read_with_role(role, format!("a,b\n{cell},1\n0.5,2\n").as_bytes(), &[], ("a", &[]));
        // A row may be rejected, but not changed.
        let Ok(row) = &rows.unwrap()[0] else { continue };
        let places = cell.split_once('.').map_or(0, |(_, it)| it.trim_end_matches('0').len());
        let renderings = match row.get("a").unwrap() {
            Bson::Double(number) => vec![number.to_string(), format!("{number:.places$}")],
            other => vec![other.to_string()],
        };
        let digits = |text: &str| {
            let mantissa = text.split('E').next().unwrap();
            mantissa.replace(|it: char| !it.is_ascii_digit(), "").trim_matches('0').to_owned()
        };
        assert!(
            renderings.iter().any(|it| digits(it) == digits(&cell)),
            "{cell} became {renderings:?}"
        );
    }
}
