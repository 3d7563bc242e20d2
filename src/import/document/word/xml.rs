//! Streams the XML parts of a Word file, within limits.

use std::io::{Read, Seek};

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;
use zip::result::ZipError;

use crate::import::input::{self, Refusal, allowance, past_the_allowance};

/// A thousand pages take about a tenth of it.
const MAX_PART_BYTES: u64 = 256 << 20;
const MAX_DEPTH: usize = 256;

/// Elements are named without their prefix.
pub(super) enum Node<'a> {
    Open(&'a [u8], &'a BytesStart<'a>),
    Close(&'a [u8]),
    Text(&'a str),
}

/// Hands `take` the nodes of the part `name`, if there is one, apart from the elements `left_out` and all within them.
pub(super) fn read(
    archive: &mut ZipArchive<impl Read + Seek>,
    name: &str,
    left_out: &[&[u8]],
    mut take: impl FnMut(Node) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let part = match archive.by_name(name) {
        Err(ZipError::FileNotFound) => return Ok(()),
        part => part?,
    };
    let size = part.size();
    if size > allowance(part.compressed_size()) {
        return Err(Refusal::Unreadable(format!("{name} in it unpacks to {size} bytes, {}", past_the_allowance())));
    }
    if size > MAX_PART_BYTES {
        return Err(Refusal::Unreadable(format!("{name} in it is past the limit of {} MiB", MAX_PART_BYTES >> 20)));
    }
    let damaged = |sign: &dyn ToString| Refusal::Unreadable(format!("{name} in it is damaged: {}", sign.to_string()));
    // A part that understates its size gets no further than it said.
    let mut xml = quick_xml::Reader::from_reader(input::decode(part.take(size + 1))?.into_reader());
    xml.config_mut().expand_empty_elements = true;
    let (mut buffer, mut depth, mut hidden_from) = (Vec::new(), 0, None);
    loop {
        buffer.clear();
        match xml.read_event_into(&mut buffer).map_err(|error| damaged(&error))? {
            Event::Start(_) if depth == MAX_DEPTH => return Err(damaged(&format!("it nests deeper than {MAX_DEPTH}"))),
            Event::Start(tag) => {
                let name = tag.local_name().into_inner();
                hidden_from = hidden_from.or(left_out.contains(&name).then_some(depth));
                depth += 1;
                hidden_from.map_or_else(|| take(Node::Open(name, &tag)), |_| Ok(()))?;
            }
            Event::End(tag) => {
                depth -= 1;
                hidden_from.map_or_else(|| take(Node::Close(tag.local_name().into_inner())), |_| Ok(()))?;
                hidden_from.take_if(|from| *from == depth);
            }
            Event::Eof if depth > 0 => return Err(damaged(&"it is cut short")),
            Event::Eof => return Ok(()),
            _ if hidden_from.is_some() => {}
            Event::Text(text) => take(Node::Text(&String::from_utf8_lossy(&text)))?,
            Event::CData(text) => take(Node::Text(&String::from_utf8_lossy(&text)))?,
            Event::GeneralRef(entity) => match entity.resolve_char_ref().map_err(|error| damaged(&error))? {
                Some(letter) => take(Node::Text(letter.encode_utf8(&mut [0; 4])))?,
                None => take(Node::Text(resolve_xml_entity(&String::from_utf8_lossy(&entity)).unwrap_or_default()))?,
            },
            _ => {}
        }
    }
}

/// The value of an attribute, which is named without its prefix.
pub(super) fn attribute(tag: &BytesStart, name: &[u8]) -> Option<String> {
    let found = tag.attributes().with_checks(false).flatten().find(|it| it.key.local_name().into_inner() == name)?;
    Some(String::from_utf8_lossy(&found.value).into_owned())
}
