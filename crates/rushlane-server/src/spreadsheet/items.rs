//! Reads one item from each row.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use rushlane::sale::NewItem;
use rushlane::{Metadata, Rejection};
use rushlane_ingest::{TextTable, starts_as_total, whole_number};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::sheet::{Findings, SheetOptions, find_column, identifier, read_rows};

const MAX_ITEMS: usize = 100_000;
/// The headings of each field. The first is its name in the API.
const HEADINGS: [&[&str]; 8] = [
    &["sku", "商品", "商品编码", "商品编号", "货号"],
    &["total", "stock", "quantity", "库存", "总量", "数量"],
    &["per_user", "限购", "每人限购", "限购数量"],
    &["low_stock", "库存预警", "预警库存"],
    &["limits"],
    &["uses"],
    &["exact_codes"],
    &["metadata"],
];

/// The items of a file.
#[derive(Serialize)]
pub struct Items {
    /// The rows that can be used.
    pub items: Vec<NewItem>,
    /// Everything else about the file.
    #[serde(flatten)]
    pub findings: Findings,
}

/// Reads a file that has the columns `sku` and `total`. Columns that name no field become metadata.
pub fn read_items(path: &Path, options: &SheetOptions) -> anyhow::Result<Items> {
    ensure!(
        options.header_line != Some(0),
        "a file of items needs a header, with the columns sku and total"
    );
    let table = options.open(path, None)?;
    let columns =
        Columns::find(&table).with_context(|| format!("cannot read {}", path.display()))?;
    let (mut lines, mut sum) = (HashMap::new(), 0_u64);
    let (items, mut findings) = read_rows(&table, MAX_ITEMS, |line, cells| {
        let item = columns.item(cells, &table)?;
        // A product's name may start with "Total" too, so the count must be the sum of several rows.
        if lines.len() > 1 && sum > 0 && item.total == sum && starts_as_total(&item.sku) {
            return Err("it looks like a total; remove it".to_owned());
        }
        sum = sum.saturating_add(item.total);
        match *lines.entry(item.sku.clone()).or_insert(line) {
            first if first == line => Ok(Some(item)),
            first => Err(format!("line {first} has the same sku")),
        }
    })?;
    if !columns.others.is_empty() {
        let names = Vec::from_iter(columns.others.keys());
        findings
            .notices
            .push(format!("the columns {names:?} are no settings, and become metadata"));
    }
    Ok(Items { items, findings })
}

struct Columns {
    /// The position of each field of [`HEADINGS`].
    fields: [Option<usize>; HEADINGS.len()],
    others: BTreeMap<String, usize>,
}

impl Columns {
    fn find(table: &TextTable) -> anyhow::Result<Self> {
        let (names, mut fields) = (table.names(), [None; HEADINGS.len()]);
        for (field, headings) in fields.iter_mut().zip(HEADINGS) {
            *field = find_column(names, headings)?;
            // The value could be meant for each of the items, or for all of them together.
            if let Some((first, last)) =
                field.and_then(|it| table.merged_rows(it)).map(|it| it.into_inner())
            {
                bail!(
                    "rows {first} to {last} share a merged cell for {}; give each its own value",
                    headings[0]
                );
            }
        }
        for (field, headings) in fields.iter().zip(HEADINGS).take(2) {
            ensure!(
                field.is_some(),
                "it has no column {} ({}), only {names:?}",
                headings[0],
                headings[1..].join(", ")
            );
        }
        let mut others = BTreeMap::new();
        for (index, name) in
            names.iter().enumerate().filter(|(index, _)| !fields.contains(&Some(*index)))
        {
            let name = if name.is_empty() { format!("column {}", index + 1) } else { name.clone() };
            ensure!(
                others.insert(name, index).is_none(),
                "two columns are named {:?}",
                names[index]
            );
        }
        Ok(Self { fields, others })
    }

    fn item(&self, cells: &[String], table: &TextTable) -> Result<NewItem, String> {
        let text =
            |index: usize| cells.get(index).map(|cell| cell.trim()).filter(|it| !it.is_empty());
        let [sku, total, per_user, low_stock, limits, uses, exact_codes, metadata] =
            std::array::from_fn(|field| {
                Cell(HEADINGS[field][0], self.fields[field].and_then(text))
            });
        let sku = identifier(sku.1.ok_or("sku is blank")?, table)?;
        let mut item = NewItem::new(sku, total.count()?.ok_or("total is blank")?);
        (item.per_user, item.low_stock) = (per_user.count()?, low_stock.count()?);
        (item.limits, item.uses, item.exact_codes) =
            (limits.json()?, uses.json()?, exact_codes.is_true()?);
        let mut members: BTreeMap<String, Box<serde_json::value::RawValue>> =
            metadata.json()?.unwrap_or_default();
        for (name, value) in
            self.others.iter().filter_map(|(name, &index)| Some((name, text(index)?)))
        {
            members.insert(
                name.clone(),
                serde_json::value::to_raw_value(value).expect("text is valid JSON"),
            );
        }
        let explain = |rejection: Rejection| rejection.to_string().replace("items[0].", "");
        item.metadata =
            (!members.is_empty()).then(|| Metadata::new(&members)).transpose().map_err(explain)?;
        item.check().map_err(explain).map(|()| item)
    }
}

/// A field's name, and its text unless that is blank.
struct Cell<'a>(&'static str, Option<&'a str>);

impl Cell<'_> {
    fn parse<T>(
        &self,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, String> {
        let refuse = |text: &str| {
            format!(
                "{} must be {expected}, not {:?}",
                self.0,
                String::from_iter(text.chars().take(60))
            )
        };
        self.1.map(|text| parse(text).ok_or_else(|| refuse(text))).transpose()
    }

    fn count(&self) -> Result<Option<u64>, String> {
        self.parse("a whole number such as 1200", whole_number)
    }

    fn json<T: DeserializeOwned>(&self) -> Result<Option<T>, String> {
        self.parse("the JSON that the API takes", |text| serde_json::from_str(text).ok())
    }

    fn is_true(&self) -> Result<bool, String> {
        let read = |text: &str| match &*text.to_lowercase() {
            "true" | "yes" | "1" | "是" => Some(true),
            "false" | "no" | "0" | "否" => Some(false),
            _ => None,
        };
        Ok(self.parse("true or false", read)? == Some(true))
    }
}
