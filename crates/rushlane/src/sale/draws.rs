//! The draws of a sale.

use rushlane_core::sale::records::{ClaimRecord, DrawRecord};
use rushlane_core::sale::{Command, Draw, Entry, Reply};

use super::handle::SaleHandle;
use crate::handle::expect_reply;
use crate::{Error, Page, Paging, Written};

impl SaleHandle {
    /// Lists the entries in the byte order of their ids. Publish them before the seed is known. A page
    /// may be short or empty before the end.
    pub async fn entries(&self, paging: &Paging) -> Result<Page<Entry>, Error> {
        let exists = Command::read_sale_with_draw(&self.name);
        let Page { data, next, .. } = self.book().list(exists, paging, ClaimRecord::entry).await?;
        Ok(Page::new(data.into_iter().flatten().collect(), next))
    }

    /// Starts a draw under `id`, once the sale has ended. Every draw of a sale must have the same `seed`.
    ///
    /// The draw runs in the background, and any instance takes it over if this one stops.
    /// [`SaleHandle::get_draw`] shows when it is done.
    pub async fn draw(&self, id: &str, seed: &str) -> Result<Written<Draw>, Error> {
        Ok(expect_reply!(Draw, self.book().run(Command::draw(&self.name, id, seed)).await?))
    }

    /// Lists the draws, by id.
    pub async fn draws(&self, paging: &Paging) -> Result<Page<Draw>, Error> {
        self.book().list(Command::read_sale(&self.name), paging, DrawRecord::view).await
    }

    /// Looks a draw up by its id.
    pub async fn get_draw(&self, id: &str) -> Result<Draw, Error> {
        Ok(expect_reply!(Draw, self.book().run(Command::read_draw(&self.name, id)).await?).value)
    }
}
