//! Empty: the HTTP client is `annals_net`.
