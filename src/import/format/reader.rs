//! What the reader of each JSON format implements.

use annals_schemas::Invalid;
use serde_json::Value;

use super::transcript::Transcript;

/// Reads the records of one file, in order.
///
/// What a reader of an [appended](super::Format::is_appended_to) format must remember goes in the transcript's [`Thread`]:
/// whenever it is settled, a new reader with that thread goes on exactly as it would, or says that it
/// [reaches back](Transcript::reaches_back).
pub(in crate::import) trait Reader {
    /// Puts what `record` says into `out`, and counts there what it leaves out.
    fn read(&mut self, record: Value, out: &mut Transcript) -> Result<(), Invalid>;

    /// How many of the latest episodes a later record may still change.
    fn held_back(&self) -> usize {
        0
    }

    /// Whether it waits for no later record.
    fn is_settled(&self) -> bool {
        self.held_back() == 0
    }

    /// Hands on what it has kept to itself, since the file is at its end.
    fn finish(&mut self, _out: &mut Transcript) {}

    /// Takes back the turns that the records so far show to be gone, though none of them says so.
    fn take_back(&self, _out: &mut Transcript) {}
}
