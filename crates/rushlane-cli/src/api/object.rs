//! An object of a response.

use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;
use serde_json::value::RawValue;

/// It is read like a JSON value, but is printed exactly as the server wrote it. A long number in metadata then
/// keeps its digits.
pub struct Object {
    text: Box<RawValue>,
    value: Value,
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.value
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(input)?;
        // No table shows metadata, and it may hold a number that a JSON value cannot.
        let members: std::collections::BTreeMap<String, &RawValue> =
            serde_json::from_str(text.get()).map_err(de::Error::custom)?;
        let read = |(name, it): (String, &RawValue)| {
            (name, serde_json::from_str(it.get()).unwrap_or_default())
        };
        let value = Value::Object(members.into_iter().map(read).collect());
        Ok(Self { text, value })
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        self.text.serialize(output)
    }
}
