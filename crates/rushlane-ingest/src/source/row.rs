//! One row of a file, before its cells are given types.

use mongodb::bson::Document;

pub const UNDECODABLE: &str = "it holds bytes that are not valid in the file's encoding";

pub(crate) struct Record {
    pub line: u64,
    pub text: Vec<u8>,
    pub content: Result<Content, String>,
}

pub(crate) enum Content {
    Cells(Vec<String>),
    Document(Document),
}
