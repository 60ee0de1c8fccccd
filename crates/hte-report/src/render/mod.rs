//! The forms of a page.

mod html;
mod text;
