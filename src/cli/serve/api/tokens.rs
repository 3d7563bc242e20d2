//! One user's tokens. Those of services are made and revoked only at the command line.

use std::num::NonZeroU32;

use annals::{Grant, Invalid, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::cli::operations::body::Nothing;
use crate::cli::serve::access::{Reader, Service, Writer};
use crate::cli::serve::failure::Result;
use crate::cli::serve::token::{Created, seconds_from_now};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"name": "phone", "expires_in": 86400, "read_only": true}))]
pub struct Create {
    /// What it is for, to tell it from others in the list
    name: Option<String>,
    /// When it stops working [default: never]
    expires: Option<Time>,
    /// The same, in seconds from now
    expires_in: Option<NonZeroU32>,
    /// Whether it may change nothing
    #[serde(default)]
    read_only: bool,
}

pub async fn create(service: Service, Create { name, expires, expires_in, read_only }: Create) -> Result<Created> {
    let expires = match (expires, expires_in) {
        (Some(_), Some(_)) => Err(Invalid::new("request", "give only one of `expires` and `expires_in`")),
        (None, Some(seconds)) => seconds_from_now(seconds).map(Some),
        (time, None) => Ok(time),
    }?;
    let created = service.create_token(|new| (new.name, new.expires, new.read_only) = (name, expires, read_only));
    Ok(created.await.map(|(token, grant)| Created { token, grant })?)
}

#[derive(Serialize, JsonSchema)]
pub struct TokenList {
    /// The oldest first.
    tokens: Vec<Grant>,
}

pub async fn list(reader: Reader, _: Nothing) -> Result<TokenList> {
    Ok(TokenList { tokens: reader.tokens().await? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Revoke {
    /// Its id, or the token itself
    id: String,
}

pub async fn revoke(writer: Writer, Revoke { id }: Revoke) -> Result<Grant> {
    Ok(writer.revoke_token(id).await?)
}
