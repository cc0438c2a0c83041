//! Tests of finding the table in a file.

use rust_xlsxwriter::Workbook;

use super::*;

const TABLE: &str = "city,code,people,area\nLyon,LY,52,4.5\nGraz,GZ,29,12.5\n";

fn detected(text: impl AsRef<[u8]>) -> Result<(Vec<Document>, String), String> {
    import(&ReadOptions::default(), text)
}

fn with_header(lines: std::ops::RangeInclusive<u64>) -> ReadOptions {
    ReadOptions { header_lines: Some(lines), ..ReadOptions::default() }
}

#[test]
fn a_preamble_of_any_length_is_skipped_or_refused() {
    let clean = detected(TABLE).unwrap();
    for (line, count) in
        [("Remark\n", 30), ("Remark,,,\n", 300), ("Holder,Ann,,\n", 3), ("a,b,c\n", 1)]
    {
        assert_eq!(detected(line.repeat(count) + TABLE).unwrap(), clean, "{line}");
    }
    for (line, table) in
        [("Holder,Ann\n", TABLE.to_owned()), ("Dear Ann, hello\n", TABLE.replace(',', "\t"))]
    {
        let text = line.repeat(25) + &table;
        assert_contains(&detected(&text).unwrap_err(), "line 26; give --header-line");
        assert_eq!(import(&with_header(26..=26), &text).unwrap(), clean);
    }
    let same_width = format!("holder,bank,number,opened\nAnn,X,12,2020\n\n{TABLE}");
    assert_contains(&detected(same_width).unwrap_err(), "another table begins on line 4");
    let words = "Remark\n".repeat(25) + "city,land\nLyon,France\n";
    assert_contains(&detected(words).unwrap_err(), "--header-line 26");
}

#[test]
fn data_is_never_taken_for_the_header() {
    for text in [
        "7,Lyon\n8,Graz\n",
        "Lyon,2026-01-05\nGraz,2026-01-06\n",
        "a@x.org\nb@x.org\n",
        "1999,5\n",
        "a,FR\nb,FR\nc,FR\n",
    ] {
        assert_contains(&detected(text).unwrap_err(), "line 1 looks like data");
    }
    for header in ["city,2025,2026", "city,2026-01,2026-02", ",,sum"] {
        let (documents, _) = detected(format!("{header}\nLyon,1,2\nGraz,3,4\n")).unwrap();
        assert_eq!(documents.len(), 2, "{header}");
    }
    assert_contains(
        &detected(",,,land\na,b,c,France\nd,e,f,Spain\n").unwrap_err(),
        "--header-line 1-2",
    );
    assert_eq!(detected(format!(",,,单位：万人\n{TABLE}")), detected(TABLE));
}

#[test]
fn a_header_of_two_rows_is_joined_on_request() {
    for header in ["city,born,,died,\n,f,m,f,m", ",born,,died,\ncity,f,m,f,m"] {
        let text = format!("Births,,,,\n{header}\nLyon,1,2,3,4\n");
        assert_contains(&detected(&text).unwrap_err(), "--header-line 2-3");
        let expected = doc! { "city": "Lyon", "born f": 1, "born m": 2, "died f": 3, "died m": 4 };
        assert_eq!(import(&with_header(2..=3), &text).unwrap().0, [expected]);
    }
    assert_contains(&detected(format!("place,,size,\n{TABLE}")).unwrap_err(), "--header-line 1-2");
}

#[test]
fn units_totals_and_notes_are_left_out_with_a_notice() {
    let (clean, (header, rows)) = (detected(TABLE).unwrap().0, TABLE.split_once('\n').unwrap());
    for (text, notice) in [
        (format!("{header}\n,,万人,km²\n{rows}"), "line 2 was left out as a row of units"),
        (format!("{TABLE}Total,,81,17\n"), "from 4 (Total"),
        (format!("{TABLE},合 计,81,-\nSource: census,,,\nprovisional\n"), "from 4"),
        (format!("{TABLE}\nFigures are rounded,,,\n"), "from 5"),
        (format!("{TABLE}------\n收入:2笔,81元\n"), "from 4"),
    ] {
        let (documents, notices) = detected(&text).unwrap();
        assert_eq!(documents, clean, "{text}");
        assert_contains(&notices, notice);
    }
    for (end, rows, notice) in [
        ("Total,,81,17\nBonn,BN,3,1\n", 4, "line 4 looks like a total"),
        ("Bonn,,,\n", 3, "--data-lines 2-3"),
    ] {
        let (documents, notices) = detected(format!("{TABLE}{end}")).unwrap();
        assert_eq!(documents.len(), rows);
        assert_contains(&notices, notice);
    }
    let last_two = ReadOptions { data_lines: Some(3..=4), ..ReadOptions::default() };
    let (documents, notices) = import(&last_two, format!("{TABLE}Total,,81,17\nx,,,\n")).unwrap();
    assert_eq!(
        (documents.len(), documents[1].get_str("city").unwrap(), &*notices),
        (2, "Total", "")
    );
}

#[test]
fn unusual_rows_of_data_are_kept() {
    for text in [
        "name,heat\na,20°C\nb,21\nc,22\n",
        "sku,size\na,M\nb,38\nc,40\n",
        "id,name\n1,a\n2,b\nA1004,\n",
        "film,year\nUp,2009\nHer,2013\nTron: Legacy,\n",
        "name,age\nann,3\nbob,4\n\ncarl,\n",
        "sha256,file\nab12cd34,a\nff99aa00,b\nff99aa01,c\n",
    ] {
        assert_eq!(detected(text).unwrap().0.len(), 3, "{text}");
    }
    let (_, notices) = detected("day,n\n2026-01-05,3\n2026-01-06,4\nClosing balance,7\n").unwrap();
    assert_contains(
        &notices,
        "line 4 was read as data, but may be a note or a total; to leave it out, give --data-lines 2-3",
    );
    let (_, notices) = detected("name,n\nAnn,3\nBo,4\nTotalbetrag,7\n").unwrap();
    assert_contains(&notices, "line 4 was read as data, but may be a note or a total");
}

#[test]
fn a_workbook_names_its_unread_sheets_and_keeps_the_numbers_of_its_columns() {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().set_name("Empty").unwrap();
    for name in ["May", "June"] {
        let sheet = workbook.add_worksheet().set_name(name).unwrap();
        sheet
            .write(0, 1, "n")
            .unwrap()
            .write_column(1, 1, [1, 2])
            .unwrap()
            .write(2, 16_383, "x")
            .unwrap();
    }
    let (documents, notices) = detected(workbook.save_to_buffer().unwrap()).unwrap();
    assert_eq!(documents, [doc! { "n": 1, "field16384": "" }, doc! { "n": 2, "field16384": "x" }]);
    assert_contains(&notices, r#"the sheet "May" was read, and not ["June"]"#);
}

#[test]
fn rows_without_a_key_keep_the_identity_that_the_first_release_gave_them() {
    let (mut workbook, file) = (Workbook::new(), tempfile::NamedTempFile::new().unwrap());
    let sheet = workbook.add_worksheet();
    sheet.write_row(1, 1, ["name", "mass"]).unwrap().write(2, 2, "kg").unwrap();
    sheet.write(3, 1, "a \"b\"").unwrap().write(3, 2, 5).unwrap();
    workbook.save(file.path()).unwrap();
    let source = Source::open(file.path(), &ReadOptions::default(), &TimeZone::UTC).unwrap();
    let padded = "\n\"\",\"name\",\"mass\"\n\"\",\"\",\"kg\"\n\"\",\"a \"\"b\"\"\",\"5\"\n";
    assert_eq!(source.digest, sha2::Sha256::digest(padded)[..16]);
    let mut positions = Vec::new();
    let read = source.read(|position, _| {
        positions.push(position);
        Ok(true)
    });
    assert_eq!((read.unwrap().len(), positions), (1, vec![1]));
}
