//! Parts of a report that several studies share. Each function adds to a [`Page`](crate::Page).

mod overview;

pub use overview::{overview, patients};
