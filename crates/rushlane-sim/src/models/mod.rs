//! One model per kind of book.

mod sale;

pub use sale::SaleModel;
