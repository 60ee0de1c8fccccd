//! From a file to its bytes, and from bytes to text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use hte_core::{Error, Result};
use rayon::prelude::*;

use super::limits;
use super::records::line_ends;

const PART: usize = 1 << 24;

/// Reads a small text file, such as a graph or a model. One of over `most_bytes` is refused unread.
///
/// It is UTF-8, or UTF-16 with a byte-order mark. Line ends of any kind become `\n`.
pub fn read_text(path: &Path, most_bytes: u64) -> Result<String> {
    let too_large = || Error::Limit(format!("the file may have at most {most_bytes} bytes"));
    let file = File::open(path)?;
    if file.metadata()?.len() > most_bytes {
        return Err(too_large());
    }
    // A pipe does not tell its length.
    let mut bytes = vec![];
    file.take(most_bytes.saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > most_bytes {
        return Err(too_large());
    }
    let text = decoded(&bytes)?;
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into()
    })
}

pub(super) fn decoded(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]).ok_or_else(|| {
        let line = line_ends(&bytes[..Encoding::utf8_valid_up_to(bytes)]) + 1;
        Error::Malformed(format!(
            "line {line} is not UTF-8 text, and may be in an older encoding such as Windows-1252; \
             save the file as UTF-8 (in a spreadsheet, as \"CSV UTF-8\" or xlsx)"
        ))
    })
}

/// The bytes of a table. A large file is read on all threads, since filling fresh memory is a third
/// of the work.
pub(super) fn of_file(path: &Path) -> Result<Vec<u8>> {
    let size = std::fs::metadata(path)?.len();
    let size = usize::try_from(size).unwrap_or(usize::MAX);
    limits::check(size, limits::BYTES, "bytes")?;
    if size <= PART {
        return of_stream(File::open(path)?);
    }
    let mut bytes = vec![0; size];
    let read = |(nth, part): (usize, &mut [u8])| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start((nth * PART) as u64))?;
        file.read_exact(part)
    };
    bytes.par_chunks_mut(PART).enumerate().try_for_each(read)?;
    Ok(bytes)
}

/// The bytes of a table, or one more than it may have.
pub(super) fn of_stream(mut input: impl Read) -> Result<Vec<u8>> {
    let (mut bytes, half) = (vec![], limits::BYTES / 2);
    if input.by_ref().take(half as u64).read_to_end(&mut bytes)? == half {
        // Doubling the buffer once more would take it far past the limit.
        bytes.try_reserve_exact(half + 2).map_err(|error| Error::Limit(error.to_string()))?;
        input.take(half as u64 + 1).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}
