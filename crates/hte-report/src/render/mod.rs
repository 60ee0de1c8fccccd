//! The forms of a page.

mod html;
mod text;

pub(crate) use html::html;
pub(crate) use text::text;
