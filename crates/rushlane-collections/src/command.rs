//! Sends bulk writes as raw commands and parses their replies, because the driver has no bulk
//! update before server 8.0.

use std::collections::{HashMap, HashSet};

use mongodb::bson::raw::cstr;
use mongodb::bson::{Bson, Document, RawArrayBuf, RawDocumentBuf, rawdoc};
use mongodb::error::{Error, Result};
use mongodb::options::WriteConcern;
use mongodb::{ClientSession, Collection};

use crate::value::as_integer;
use rushlane_mongo::codes::{OBJECT_TOO_LARGE, is_about_the_document};

/// The most bytes of statements in one command. A larger statement is sent in a command of its own.
const COMMAND_BYTES: usize = 8 << 20;
/// A command may exceed 16 MiB by 16 KiB, and needs some of that for its other fields.
const STATEMENT_BYTES: usize = (16 << 20) + (14 << 10);
const WRITE_CONCERN_TIMEOUT_MS: i32 = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum WriteKind {
    Insert,
    Update,
}

/// The server refused one statement because of its content.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub code: i32,
    pub message: String,
}

/// The results of a list of statements, by index. Statements that were not refused succeeded.
#[derive(Clone, Debug, Default)]
pub(crate) struct WriteResults {
    pub refused: HashMap<usize, Refusal>,
    pub upserted: HashSet<usize>,
}

pub(crate) struct WriteCommand<'a> {
    pub collection: &'a Collection<RawDocumentBuf>,
    /// `None` within a transaction.
    pub concern: Option<&'a WriteConcern>,
    /// Whether the first refusal stops the rest.
    pub is_ordered: bool,
}

impl WriteCommand<'_> {
    /// After an error, any of the statements may have taken effect.
    pub async fn run(
        &self,
        session: &mut ClientSession,
        kind: WriteKind,
        statements: &[&RawDocumentBuf],
    ) -> Result<WriteResults> {
        let database = self.collection.client().database(&self.collection.namespace().db);
        let (mut results, mut start) = (WriteResults::default(), 0);
        while start < statements.len() && (results.refused.is_empty() || !self.is_ordered) {
            // The server would fail the whole command, rather than only this statement.
            if statements[start].as_bytes().len() > STATEMENT_BYTES {
                let message = "as an update it is larger than 16 MiB".to_owned();
                results.refused.insert(start, Refusal { code: OBJECT_TOO_LARGE, message });
                start += 1;
                continue;
            }
            let mut bytes = 0;
            let fitting = statements[start..].iter().take_while(|statement| {
                bytes += statement.as_bytes().len();
                bytes <= COMMAND_BYTES
            });
            let end = start + fitting.count().max(1);
            let command = self.command(kind, &statements[start..end])?;
            let reply = database.run_raw_command(command).session(&mut *session).await?;
            results.add(&reply, start)?;
            start = end;
        }
        Ok(results)
    }

    fn command(&self, kind: WriteKind, statements: &[&RawDocumentBuf]) -> Result<RawDocumentBuf> {
        let (mut command, field) = match kind {
            WriteKind::Insert => (rawdoc! { "insert": self.collection.name() }, cstr!("documents")),
            WriteKind::Update => (rawdoc! { "update": self.collection.name() }, cstr!("updates")),
        };
        let mut array = RawArrayBuf::new();
        statements.iter().for_each(|&statement| array.push(statement));
        command.append(field, array);
        command.append(cstr!("ordered"), self.is_ordered);
        if let Some(concern) = self.concern {
            let mut stated = mongodb::bson::serialize_to_raw_document_buf(concern)?;
            if concern.w_timeout.is_none() {
                stated.append(cstr!("wtimeout"), WRITE_CONCERN_TIMEOUT_MS);
            }
            command.append(cstr!("writeConcern"), stated);
        }
        Ok(command)
    }
}

impl WriteResults {
    fn add(&mut self, reply: &Document, offset: usize) -> Result<()> {
        let list = |name| reply.get_array(name).into_iter().flatten().filter_map(Bson::as_document);
        let index =
            |it: &Document| offset + it.get("index").and_then(as_integer).unwrap_or(0) as usize;
        if let Ok(failure) = reply.get_document("writeConcernError") {
            return Err(Refusal::read(failure).into_error());
        }
        for failure in list("writeErrors") {
            let refusal = Refusal::read(failure);
            if !is_about_the_document(refusal.code) {
                return Err(refusal.into_error());
            }
            self.refused.insert(index(failure), refusal);
        }
        self.upserted.extend(list("upserted").map(index));
        Ok(())
    }
}

impl Refusal {
    fn read(failure: &Document) -> Self {
        let message = failure.get_str("errmsg").unwrap_or("the server refused it");
        Self {
            code: failure.get_i32("code").unwrap_or(0),
            message: message.chars().take(400).collect(),
        }
    }

    /// Turns this into an error of the whole command, which is retried if its code is transient.
    fn into_error(self) -> Error {
        let failure =
            mongodb::bson::doc! { "code": self.code, "codeName": "", "errmsg": self.message };
        match mongodb::bson::deserialize_from_document(failure) {
            Ok(failure) => mongodb::error::ErrorKind::Command(failure).into(),
            Err(unreadable) => unreadable.into(),
        }
    }
}
