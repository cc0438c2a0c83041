//! Files in, documents out, with no server.

use std::io::Write;

use encoding_rs::{GBK, WINDOWS_1252};
use flate2::write::GzEncoder;
use mongodb::bson::{Bson, DateTime, doc};

use super::*;
use crate::types::{Role, Schema};
use crate::{ColumnType, TypeOptions};

/// Each row's document, or its line and the reason.
type Rows = Vec<Result<Document, (u64, String)>>;

fn read_with(
    bytes: &[u8],
    stated: &[(&str, &str)],
    key: (&str, &[&'static str]),
) -> anyhow::Result<Rows> {
    read_as(Role::Key, bytes, stated, key)
}

/// `key` is the column with the role, and its types in the collection.
fn read_as(
    role: Role,
    bytes: &[u8],
    stated: &[(&str, &str)],
    key: (&str, &[&'static str]),
) -> anyhow::Result<Rows> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(bytes)?;
    let zone = TimeZone::get("Asia/Shanghai")?;
    let sources = [Source::open(file.path(), &ReadOptions::default(), &zone)?];
    let stated =
        stated.iter().map(|(name, kind)| ((*name).to_owned(), kind.parse::<ColumnType>().unwrap()));
    let names_have_types = bytes.starts_with(b"typed.");
    let options =
        TypeOptions { stated: stated.collect(), names_have_types, ignores_blanks: false, zone };
    let roles = Vec::from_iter((!key.0.is_empty()).then(|| (key.0.to_owned(), role)));
    let sample = key.1.contains(&"string").then_some("2026-01-05 23:00:00");
    let schema = Schema::infer(
        &sources,
        options,
        &roles,
        |name| if name == key.0 { key.1 } else { &[] },
        sample,
    )?;
    let mut rows = Vec::new();
    sources[0].read(|record| {
        rows.push(
            record
                .content
                .and_then(|it| schema.document(0, it, &record.text))
                .map_err(|reason| (record.line, reason)),
        );
        Ok(true)
    })?;
    Ok(rows)
}

fn read(bytes: impl AsRef<[u8]>) -> Rows {
    read_with(bytes.as_ref(), &[], ("", &[])).unwrap()
}

fn decimal(text: &str) -> Bson {
    Bson::Decimal128(text.parse().unwrap())
}

fn column(rows: &Rows) -> Vec<Bson> {
    rows.iter().map(|row| row.as_ref().unwrap().get("a").unwrap().clone()).collect()
}

#[test]
fn files_as_people_save_them_read_like_the_clean_one() {
    let clean = "编号,姓名,price\n001,张三,1.5\n002,\"李,四\",2\n";
    let expected = read(clean);
    assert_eq!(expected[1], Ok(doc! { "编号": "002", "姓名": "李,四", "price": 2.0 }));
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    let with =
        |delimiter: &str| clean.replace(',', delimiter).replace(&format!("李{delimiter}"), "李,");
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&GBK.encode(clean).0).unwrap();
    let json = r#"{"编号": "001", "姓名": "张三", "price": 1.5} {"编号": "002", "姓名": "李,四", "price": 2.0}"#;
    let variants: Vec<Vec<u8>> = vec![
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
        clean.replace('\n', "\r").into(),
        clean.trim_end().into(),
        GBK.encode(clean).0.into(),
        utf16(&format!("\u{feff}{}", with("\t")), u16::to_le_bytes),
        utf16(clean, u16::to_be_bytes),
        with(";").into(),
        with(", ").into(),
        format!("Sales\n{}", with(";  ")).into(),
        format!("sep=|\n{}", with("|")).into(),
        format!("销售报表\n\n{clean}\n,,\n").into(),
        format!("Sales,,\nPrinted today,,\n{clean}").into(),
        format!("# by a, b, c, d\n{clean}").into(),
        clean.replace('\n', ",\n").into(),
        clean.replacen("price", " price ,", 1).into(),
        gzip.finish().unwrap(),
        json.into(),
        json.replace("} ", "}\r\n\n").into(),
        format!("\u{feff}[\n{}\n]", json.replace("} ", "},\n").replace(", ", ",\n  ")).into(),
    ];
    for bytes in variants {
        assert_eq!(read(&bytes), expected, "{}", String::from_utf8_lossy(&bytes));
    }
    for latin in ["a,b\nMüller,café\nJosé,São Paulo\n", "a,b\nGröße,Promoção\n"] {
        assert_eq!(read(WINDOWS_1252.encode(latin).0), read(latin));
    }
}

#[test]
fn a_leading_space_is_text_unless_the_header_has_one_after_each_delimiter() {
    assert_eq!(column(&read("b,a\n1, x\n")), [" x".into()]);
    assert_eq!(column(&read("b, c,a\n1, 2, x\n")), [" x".into()]);
    assert_eq!(column(&read("\"b\", \"a\"\n1, x\n2, \" y\"\n")), ["x".into(), " y".into()]);
}

#[test]
fn a_broken_row_costs_only_itself() {
    let csv = b"a,b\n1,\"x\ny\"\n2,\"open\n3,\xe8\x8c\x85\n4\n5,\"fine\"\n6,\xff\na,b\n7,8,9\n8,\xe5\x8f\xb0\n";
    let json = b"{\"a\":1,\n{\"a\":2}\n3\n{\"a\":4,\"a\":5}\n{\"a\":{\"$oid\":\"x\"}}\n{\"a\":6}\n";
    let array = b"[{\"a\":1},\n2,\n{\"a\":x},\n{\"a\":\"]\\\"\"},\n{\"a\":";
    for (bytes, expected) in [
        (
            &csv[..],
            &[
                "",
                "4 a quote",
                "",
                "6 it has 1 cells",
                "",
                "8 it holds bytes",
                "9 it repeats",
                "10 it has 3",
                "",
            ][..],
        ),
        (
            json,
            &[
                "1 it is not valid",
                "",
                "3 it is not a JSON object",
                "4 it has the field",
                "5 {",
                "",
            ],
        ),
        (array, &["", "2 it is not a JSON", "3 it is not valid", "", "5 it is not valid"]),
        (b"[{\"a\":{\"b\":1},\n{\"a\": {}}]", &["1 it is not valid", ""]),
        (b"[{\"a\":1},", &["", "1 the array does not close"]),
    ] {
        let rows = read(bytes);
        let faults: Vec<_> = rows
            .iter()
            .map(|row| {
                row.clone().map_or_else(|(line, it)| format!("{line} {it}"), |_| String::new())
            })
            .collect();
        let agrees = |(fault, start): (&String, &&str)| {
            fault.starts_with(start) && fault.is_empty() == start.is_empty()
        };
        assert!(
            faults.len() == expected.len() && faults.iter().zip(expected).all(agrees),
            "{faults:#?}"
        );
    }
    assert_eq!(
        column(&read("a\tb\n\"5 inch\t1\n\"x\" y\t2\n")),
        ["\"5 inch".into(), "\"x\" y".into()]
    );
}

#[test]
fn a_column_has_the_one_type_that_loses_nothing() {
    let date = Bson::from(DateTime::from_millis(1_000));
    for (cells, expected) in [
        (["1", "-20"], [1.into(), (-20).into()]),
        (["1", "110101199003071234"], [1_i64.into(), 110_101_199_003_071_234_i64.into()]),
        (["1", "2.5e-3"], [1.0.into(), 0.0025.into()]),
        (["NA", "10.357019999999999"], [Bson::Null, 10.357_019_999_999_999.into()]),
        (["0.10000000000000001", "0.0"], [0.1.into(), 0.0.into()]),
        (["900000000000000.01", "NA"], [decimal("900000000000000.01"), Bson::Null]),
        (["3.3333333333333333", "4"], [decimal("3.3333333333333333"), decimal("4")]),
        (["1012.6", "1e3"], [1_012.6.into(), 1_000.0.into()]),
        (["TRUE", ""], [true.into(), Bson::Null]),
        (["1970-01-01T08:00:01+08:00", "1970-01-01T00:00:01Z"], [date.clone(), date]),
    ] {
        assert_eq!(column(&read(format!("a,b\n{},1\n{},1", cells[0], cells[1]))), expected);
    }
    for odd in [
        "010101",
        "11010119900307123X",
        "9223372036854775808",
        "+86",
        "12E3",
        "1e+999",
        "inf",
        "0.123456789012345678901",
        "-",
    ] {
        assert_eq!(
            column(&read(format!("a,b\n1,1\nNA,1\n{odd},1"))),
            ["1", "NA", odd].map(Bson::from)
        );
    }
    assert_eq!(column(&read("a\n0.5\n9007199254740993"))[1], "9007199254740993".into());
    let json = r#"{"a": 9223372036854775808} {"a": {"$numberLong": "7"}} {"a": {"$date": "1970-01-01T00:00:01Z"}}"#;
    assert_eq!(
        column(&read(json)),
        ["9223372036854775808".into(), 7_i64.into(), DateTime::from_millis(1_000).into()]
    );
}

#[test]
fn a_key_takes_the_stored_type_or_is_refused() {
    let key = |cells: &str, stored| read_with(format!("a\n{cells}").as_bytes(), &[], ("a", stored));
    assert_eq!(column(&key("1001", &["string"]).unwrap()), ["1001".into()]);
    assert_eq!(column(&key("17850.0\n3", &[]).unwrap()), [17_850.into(), 3.into()]);
    assert_eq!(column(&key("NULL\nNA\nx", &[]).unwrap()), [Bson::Null, "NA".into(), "x".into()]);
    assert_eq!(column(&key("1.10\n1.1", &[]).unwrap()), ["1.10".into(), "1.1".into()]);
    assert_eq!(
        column(&key("1970/1/1 8:00", &["date"]).unwrap()),
        [DateTime::from_millis(0).into()]
    );
    for cells in ["01001\n1002\n1003", "x"] {
        let error = key(cells, &["number"]).unwrap_err().to_string();
        assert!(error.contains("type string in the file, but number in the collection"), "{error}");
    }
}

#[test]
fn a_column_with_a_role_keeps_odd_cells_from_spoiling_it() {
    let values = |role, cells: &str, stored| {
        let rows = read_as(role, format!("a\n{cells}").as_bytes(), &[], ("a", stored)).unwrap();
        Vec::from_iter(
            rows.iter().map(|row| row.as_ref().ok().map(|it| it.get("a").unwrap().clone())),
        )
    };
    let (epoch, null) = (Some(DateTime::from_millis(0).into()), Some(Bson::Null));
    let times = "1970-01-01 08:00:00\n1970/1/1 8:00\nNULL\nunknown";
    for stored in [&[][..], &["date"]] {
        assert_eq!(
            values(Role::Order, times, stored),
            [epoch.clone(), epoch.clone(), null.clone(), None]
        );
    }
    assert_eq!(values(Role::Order, "1970-01-01 08:00", &[]), [epoch]);
    assert_eq!(
        values(Role::Order, times, &["string"]),
        [Some("1970-01-01 08:00:00".into()), None, null.clone(), None]
    );
    assert_eq!(
        values(Role::Order, "2026-01-05T01:00:00Z\n2026-01-05 01:00+08", &["string"]),
        [None, None]
    );
    let fine = "2026-01-05 08:30:00.1231+08";
    assert_eq!(
        values(Role::Order, &format!("{fine}\n{fine}\nsoon"), &[]),
        [Some(fine.into()), Some(fine.into()), None]
    );
    assert_eq!(values(Role::Order, "v1\nN/A", &[]), [Some("v1".into()), null]);
    assert_eq!(values(Role::Order, "10", &["string"]), [Some(10.into())]);
    assert_eq!(
        values(Role::Event, "17850.0\nv1.0", &[]),
        [Some("17850".into()), Some("v1.0".into())]
    );
    for unsortable in ["1/5/2026", "5 Jan 2026 08:30", "05-JAN-26", "\"January 5, 2026\""] {
        let file = format!("a,b\n{unsortable},1");
        let error = read_as(Role::Order, file.as_bytes(), &[], ("a", &[])).unwrap_err();
        assert!(error.to_string().contains("would be ordered as text"), "{error}");
    }
    let cents = "900000000000000.01";
    assert_eq!(values(Role::Sum, cents, &[]), [Some(decimal(cents))]);
}

#[test]
fn a_stated_type_reads_every_digit() {
    let json = br#"{"p": {"a": 1234567890123456.70}}"#;
    let exact = decimal("1234567890123456.70");
    assert_eq!(
        read_with(json, &[("p.a", "decimal")], ("", &[])).unwrap(),
        [Ok(doc! { "p": { "a": exact } })]
    );
    for layout in [
        "date(2006.01.02 15:04:05.000000)",
        "date(2006.01.02 15:04:05.999999999)",
        "date_ms(yyyy.MM.dd HH:mm:ss.ffffff)",
    ] {
        let rows = read_with(b"a\n1970.01.01 08:00:01.250000", &[("a", layout)], ("", &[]));
        assert_eq!(column(&rows.unwrap()), [DateTime::from_millis(1_250).into()]);
    }
}

#[test]
fn headers_and_flags_give_paths_and_types() {
    let midnight = DateTime::from_millis(86_400_000 - 8 * 3_600_000);
    let rows = read_with(
        b"a.b,a.c,No.,d\n007,1.10,1,1970\xe5\xb9\xb41\xe6\x9c\x882\xe6\x97\xa5",
        &[("a.b", "int"), ("a.c", "decimal"), ("d", "date")],
        ("", &[]),
    );
    let decimal = Bson::Decimal128("1.10".parse().unwrap());
    assert_eq!(
        rows.unwrap(),
        [Ok(doc! { "a": { "b": 7, "c": decimal }, "No.": 1, "d": midnight })]
    );
    let typed = "typed.string(),n.auto(),go.date(02.01.2006),dots.date(15.04.05.02.01.2006),ms.date_ms(M/d/yyyy H:mm),o.date_oracle(YYYY-MON-DD)\n\
                 1,1,02.01.1970,00.00.00.02.01.1970,1/2/1970 0:00,1970-Jan-02";
    assert_eq!(
        read(typed),
        [Ok(
            doc! { "typed": "1", "n": 1, "go": midnight, "dots": midnight, "ms": midnight, "o": midnight }
        )]
    );
    for (header, cause) in
        [("a,a", "same field"), ("a,a.b", "same field"), ("b,c", "no column \"a\"")]
    {
        let error = read_with(format!("{header}\n1,2").as_bytes(), &[], ("a", &[])).unwrap_err();
        assert!(format!("{error:#}").contains(cause), "{error:#}");
    }
}

#[test]
fn a_workbook_reads_like_its_csv() {
    use rust_xlsxwriter::{ExcelDateTime, Workbook};

    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write(0, 0, "订单报表").unwrap();
    sheet.write_row(2, 0, ["id", "名称", "at", "n"]).unwrap();
    sheet.write_row(3, 0, ["007", "茅台, \"53°\""]).unwrap();
    let (time, format) = (
        ExcelDateTime::parse_from_str("2026-11-11 00:00:30").unwrap(),
        rust_xlsxwriter::Format::new(),
    );
    sheet.write_with_format(3, 2, &time, &format.set_num_format("yyyy-mm-dd hh:mm")).unwrap();
    sheet.write(3, 3, 3).unwrap().write(5, 0, 8).unwrap();
    let csv = "id,名称,at,n\n007,\"茅台, \"\"53°\"\"\",2026-11-10T16:00:30Z,3\n8,,,";
    assert_eq!(read(workbook.save_to_buffer().unwrap()), read(csv));
}

#[test]
fn fuzzed_files_are_read_or_refused() {
    let seeds = [
        "k,n,at,ok\n010,17.50,2020-02-29 23:59:59,true\n\"a,b\",-3,2020/1/2,false\n",
        "typed.string();n.int64();at.date(2006-01-02);x.decimal()\n1;2;2020-01-31;1.5\n",
        r#"{"k": 1, "at": {"$date": "2020-01-01T00:00:00Z"}, "n": [{"$numberLong": "5"}, 1.5]}"#,
        r#"[{"k": 1}, {"k": {"$date": 12}}]"#,
    ];
    let roles = [Role::Data, Role::Key, Role::Sum, Role::Order, Role::Event];
    let stored = [&[][..], &["string"], &["number"], &["date"]];
    let stated = [&[][..], &[("n", "decimal")], &[("at", "date")]];
    for (turn, case) in rushlane_testkit::mutations(&seeds).enumerate() {
        _ = read_with(&case.0, &[], ("", &[]));
        let column = (["k", "n", "at"][turn / 60 % 3], stored[turn % 4]);
        _ = read_as(roles[turn % 5], &case.0, stated[turn % 3], column);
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
    for (turn, case) in rushlane_testkit::mutations(&seeds).enumerate() {
        let (cell, role) = (case.text(), [Role::Data, Role::Key, Role::Sum][turn % 3]);
        if cell.parse::<f64>().is_err() || cell.contains(char::is_alphabetic) {
            continue;
        }
        let rows = read_as(role, format!("a,b\n{cell},1\n0.5,2\n").as_bytes(), &[], ("a", &[]));
        // A row may be rejected, but not changed.
        let Ok(row) = &rows.unwrap()[0] else { continue };
        let places = cell.split_once('.').map_or(0, |(_, it)| it.trim_end_matches('0').len());
        let spellings = match row.get("a").unwrap() {
            Bson::Double(number) => vec![number.to_string(), format!("{number:.places$}")],
            other => vec![other.to_string()],
        };
        let digits = |text: &str| {
            let mantissa = text.split('E').next().unwrap();
            mantissa.replace(|it: char| !it.is_ascii_digit(), "").trim_matches('0').to_owned()
        };
        assert!(
            spellings.iter().any(|it| digits(it) == digits(&cell)),
            "{cell} became {spellings:?}"
        );
    }
}
