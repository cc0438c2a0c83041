use std::path::Path;

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, Worksheet};
use serde_json::{Value, json};

use super::*;

fn read<T: serde::Serialize>(
    read_file: fn(&Path, &SheetOptions) -> anyhow::Result<T>,
    bytes: impl AsRef<[u8]>,
    options: SheetOptions,
) -> Result<Value, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read_file(file.path(), &options).map(|it| json!(it)).map_err(|error| format!("{error:#}"))
}

#[test]
fn items_are_read_as_a_spreadsheet_saves_them() {
    let text = "\u{feff}双11 商品表;;;\r\n商品编码;库存;Per User;名称\r\n007;1,200;2;茅台\r\n tea ;5;;\r\n;;;\r\n合计;1205;;\r\n";
    let read = read(read_items, text, SheetOptions::default()).unwrap();
    let fields = |it: &Value| json!([it["sku"], it["total"], it["per_user"], it["metadata"]]);
    assert_eq!(
        Vec::from_iter(read["items"].as_array().unwrap().iter().map(fields)),
        [json!(["007", 1200, 2, { "名称": "茅台" }]), json!(["tea", 5, null, null])]
    );
    assert_eq!(read["problem_count"], 0);
    assert!(read["notices"].to_string().contains("become metadata"), "{read}");
}

#[test]
fn each_bad_item_is_reported_with_its_line() {
    let text = "sku,total,per_user,limits\na,1,,\na,2,,\nb,1.5,,\n,3,,\n6.90123E+12,1,,\nc,1,0,\nd,1,,[\ne,,,\nf,1,,\n";
    let read = read(read_items, text, SheetOptions::default()).unwrap();
    let reasons = [
        "line 2 has the same sku",
        "total must be a whole",
        "sku is blank",
        "rounded",
        "per_user",
        "limits must be",
        "total is blank",
    ];
    assert_eq!(
        (read["items"].as_array().unwrap().len(), &read["problem_count"]),
        (2, &json!(reasons.len()))
    );
    for (index, reason) in reasons.into_iter().enumerate() {
        let problem = &read["problems"][index];
        assert!(
            problem["line"] == index + 3 && problem["reason"].as_str().unwrap().contains(reason),
            "{problem}"
        );
    }
}

#[test]
fn a_file_without_the_columns_of_items_is_refused() {
    for (text, cause) in [
        ("name,total\na,1\n", "no column sku"),
        ("sku,stock,total\na,1,2\n", "could both be total"),
        ("sku,total\n", "has no rows"),
        ("[{\"sku\": \"a\"}]", "is JSON"),
    ] {
        let error = read(read_items, text, SheetOptions::default()).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn codes_are_read_with_or_without_a_header_and_a_heading_never_becomes_one() {
    let line = |line| SheetOptions { header_line: Some(line), ..SheetOptions::default() };
    let column =
        |name: &str| SheetOptions { column: Some(name.to_owned()), ..SheetOptions::default() };
    let none = SheetOptions::default;
    for (text, options, expected) in [
        ("AB-12\nCD-34\n\nAB-12\n", none(), Ok(json!(["AB-12", "CD-34"]))),
        ("0012\n0034\n", none(), Ok(json!(["0012", "0034"]))),
        ("ABCD\nEFGH\n", none(), Ok(json!(["ABCD", "EFGH"]))),
        ("序号,券码\n1,AB-12\n2,CD-34\n", none(), Ok(json!(["AB-12", "CD-34"]))),
        ("Code\nAB-12\n", none(), Ok(json!(["AB-12"]))),
        ("Spring list\n\ncode\nAB-12\nCD-34\n", none(), Ok(json!(["AB-12", "CD-34"]))),
        ("# Source: shop\nCode\nAB-12\n", none(), Ok(json!(["AB-12"]))),
        ("Spring list\nCoupon Code\nAB-12\n", none(), Ok(json!(["AB-12"]))),
        ("春节活动\n券码\nAB-12\n", none(), Ok(json!(["AB-12"]))),
        ("SPRING\nCOUPON\nWINTER\n", none(), Ok(json!(["SPRING", "COUPON", "WINTER"]))),
        ("Gift\nAB-12\n", none(), Err("may be a heading or a code")),
        ("Token\nAB-12\n", none(), Err("may be a heading or a code")),
        ("第1批\nAB-12\n", none(), Err("may be a heading or a code")),
        ("Gift\nAB-12\n", line(1), Ok(json!(["AB-12"]))),
        ("Gift\nAB-12\n", line(0), Ok(json!(["Gift", "AB-12"]))),
        ("n,pin\n1,AB-12\n2,CD-34\n", none(), Err("choose one with --column")),
        ("n,pin\n1,AB-12\n", column("pin"), Ok(json!(["AB-12"]))),
        ("n,pin\n1,AB-12\n", column("key"), Err("no column \"key\"")),
        (
            "code,state\n'001234,free\n\"=\"\"0056\"\"\",free\n",
            none(),
            Ok(json!(["001234", "0056"])),
        ),
        ("1.2E+11\n1.3E+11\n", none(), Ok(json!([]))),
    ] {
        match (read(read_codes, text, options), expected) {
            (Ok(read), Ok(codes)) => assert_eq!(read["codes"], codes, "{text}"),
            (Err(error), Err(cause)) => assert!(error.contains(cause), "{text}: {error}"),
            (read, _) => panic!("{text}: {read:?}"),
        }
    }
}

fn workbook(fill: impl FnOnce(&mut Worksheet)) -> Vec<u8> {
    let mut workbook = Workbook::new();
    fill(workbook.add_worksheet());
    workbook.save_to_buffer().unwrap()
}

#[test]
fn a_code_in_a_workbook_is_what_excel_shows_or_is_refused() {
    let bytes = workbook(|sheet| {
        let format = |code| Format::new().set_num_format(code);
        sheet.write(0, 0, "code").unwrap();
        sheet.write_with_format(1, 0, 123, &format("000000")).unwrap();
        sheet.write(2, 0, 999_999_999_999_999.0).unwrap();
        sheet.write(3, 0, 6.222_021_234_567_89e18).unwrap();
        let date = ExcelDateTime::from_ymd(2026, 3, 1).unwrap();
        sheet.write_with_format(4, 0, &date, &format("d-mmm")).unwrap();
        sheet.write(5, 0, "#N/A").unwrap();
    });
    let read = read(read_codes, bytes, SheetOptions::default()).unwrap();
    assert_eq!(read["codes"], json!(["000123", "999999999999999"]));
    for (index, cause) in ["rounded", "the date", "error of a formula"].into_iter().enumerate() {
        assert!(read["problems"][index]["reason"].to_string().contains(cause), "{read}");
    }
}

#[test]
fn a_setting_that_would_read_as_blank_is_refused() {
    let items = |change: fn(&mut Worksheet)| {
        let bytes = workbook(|sheet| {
            let rows =
                [["sku", "total", "per_user", "shelf"], ["a", "5", "", ""], ["b", "6", "", ""]];
            sheet.write_row_matrix(0, 0, rows).unwrap();
            change(sheet);
        });
        read(read_items, bytes, SheetOptions::default())
    };
    let merged = items(|sheet| _ = sheet.merge_range(1, 2, 2, 2, "1", &Format::new()).unwrap());
    assert!(merged.unwrap_err().contains("rows 2 to 3 share a merged cell for per_user"));
    let shelf = items(|sheet| _ = sheet.merge_range(1, 3, 2, 3, "top", &Format::new()).unwrap());
    assert_eq!(shelf.unwrap()["problem_count"], 0);
}

#[test]
fn a_total_never_becomes_an_item() {
    let text = "sku,total\na,5\n小计,5\nb,6\n小计,6\n合计,11\n";
    let read = read(read_items, text, SheetOptions::default()).unwrap();
    assert_eq!(
        read["problems"],
        json!([{ "line": 3, "reason": "it looks like a total; remove it" }])
    );
    assert_eq!(
        read["notices"],
        json!(["the lines from 5 (小计,6) to the end were left out as totals or notes"])
    );
}

#[test]
fn a_longer_label_is_a_total_only_if_its_count_is_the_sum() {
    for (last, problems) in
        [("Total units,30", 1), ("Total (2 items),30", 1), ("合计数量,30", 1), ("Total Care,25", 0)]
    {
        let text = format!("sku,total\na,10\nb,20\n{last}\n");
        let read = read(read_items, text, SheetOptions::default()).unwrap();
        assert_eq!(read["problem_count"], problems, "{last}");
    }
}

#[test]
fn a_remark_never_becomes_a_code() {
    for (text, lines) in [
        ("code\nAAA1\nAAA2\nTotal\n", json!([4])),
        ("code\nAAAA1\nTotal\nAAAA2\nGrand total: 2\n", json!([3, 5])),
        ("AAA1\nAAA2\nTOTAL 2\n", json!([3])),
        ("券码\nAAA1\n小计\nAAA2\n小计\nAAA3\n合 计\n", json!([3, 5, 7])),
        ("券码\n新年快乐\n恭喜发财\n合计2个\n", json!([4])),
        ("券码\nAAA1\nAAA2\n共2条\n", json!([4])),
        ("code\nAAA1\nAAA2\n\nNote: valid until May\n", json!([5])),
        ("code,value\n(text),(CNY)\nAAA1,10\nAAA2,10\n", json!([2])),
        ("code,value\nAAA1,10\nAAA2,10\nTotal (2 codes),20\n", json!([4])),
        ("code\nAAA1\ncode\nAAA2\n", json!([3])),
        // These are all codes.
        ("code\nTotal\n", json!([])),
        ("code\nQWERT\nTOTAL\nASDFG\n", json!([])),
        ("code\nWINTER2027\nSUMMER25\nTOTAL-50\nSUM10\nA1\nB2\n", json!([])),
        ("code\nAB12\n#C34\nDE56\n", json!([])),
        ("卡密\n卡号:1001 密码:77\n卡号:1002 密码:888\n", json!([])),
        ("券码\n新年快乐\n祝你新年快乐万事如意\n发财\n", json!([])),
    ] {
        let read = read(read_codes, text, SheetOptions::default()).unwrap();
        let problems = read["problems"].as_array().unwrap();
        assert_eq!(json!(Vec::from_iter(problems.iter().map(|it| &it["line"]))), lines, "{text}");
        assert!(problems.iter().all(|it| it["reason"].to_string().contains("a total or a note")));
    }
}
