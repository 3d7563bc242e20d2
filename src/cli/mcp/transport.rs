//! Calls whose `arguments` are not the object that the protocol asks for, and so would never reach a tool.
//!
//! Clients send null or an empty list for no arguments, and some pass on the string of JSON that their model wrote.

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, JsonRpcRequest, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};

/// The message with its arguments as an object, if it is such a call.
pub fn mended(mut message: Value) -> Option<Value> {
    let is_a_call = message["method"] == "tools/call";
    let arguments = message.pointer_mut("/params/arguments").filter(|_| is_a_call)?;
    *arguments = match &*arguments {
        Value::Null => json!({}),
        Value::Array(items) if items.is_empty() => json!({}),
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => serde_json::from_str(text).ok().filter(Value::is_object)?,
        _ => return None,
    };
    Some(message)
}

/// A transport whose calls are [`mended`].
pub struct Mending<T>(pub T);

impl<T: Transport<RoleServer>> Transport<RoleServer> for Mending<T> {
    type Error = T::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.0.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let message = self.0.receive().await?;
        // A request that fits no type of the protocol's is read as a custom one.
        let JsonRpcMessage::Request(JsonRpcRequest { request: ClientRequest::CustomRequest(_), .. }) = &message else {
            return Some(message);
        };
        let call = serde_json::to_value(&message).ok().and_then(mended);
        Some(call.and_then(|call| serde_json::from_value(call).ok()).unwrap_or(message))
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.0.close().await
    }
}
