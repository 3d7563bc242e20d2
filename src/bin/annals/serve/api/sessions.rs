//! Digests of sessions.

use annals::SessionPage;

use crate::requests;
use crate::serve::auth::Client;
use crate::serve::failure::Result;

pub async fn list(client: Client, request: requests::Sessions) -> Result<SessionPage> {
    Ok(client.user.sessions(request.query()?).await?)
}
