//! Digests of sessions.

use annals::SessionPage;

use crate::requests;
use crate::serve::access::Reader;
use crate::serve::failure::Result;

pub async fn list(reader: Reader, request: requests::Sessions) -> Result<SessionPage> {
    Ok(reader.sessions(request.query()?).await?)
}
