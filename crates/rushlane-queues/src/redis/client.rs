//! Connects to one Redis server or Sentinel.

use std::io;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, Client, ClientTlsConfig, ConnectionAddr, ErrorKind, IntoConnectionInfo,
    RedisConnectionInfo, RedisError, RedisResult, TlsCertificates,
};

use crate::address::ServerUrl;
use crate::queue::SERVER_TIMEOUT;
use crate::tls::TlsPem;

/// This is short, because the next host is tried only after it.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);

pub type Host = (String, u16);

pub async fn connect(
    url: &ServerUrl,
    host: &Host,
    settings: RedisConnectionInfo,
) -> RedisResult<MultiplexedConnection> {
    let config = AsyncConnectionConfig::new()
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_response_timeout(Some(SERVER_TIMEOUT));
    let client = build(url, host, settings).map_err(|error| other_error(format!("{error:#}")))?;
    client.get_multiplexed_async_connection_with_config(&config).await
}

/// It reads the certificates each time, so that they can be renewed.
pub fn build(
    url: &ServerUrl,
    host: &Host,
    settings: RedisConnectionInfo,
) -> anyhow::Result<Client> {
    let TlsPem { authorities, identity } = url.tls.read(url.uses_tls())?;
    let info = host.clone().into_connection_info()?.set_redis_settings(settings);
    if !url.uses_tls() {
        return Ok(Client::open(info)?);
    }
    let client_tls = identity
        .map(|(chain, key)| ClientTlsConfig { client_cert: chain.into(), client_key: key.into() });
    let (host, port) = host.clone();
    let info =
        info.set_addr(ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None });
    Ok(Client::build_with_tls(
        info,
        TlsCertificates { client_tls, root_cert: authorities.map(Into::into) },
    )?)
}

pub fn login(user: Option<&str>, password: Option<&str>) -> RedisConnectionInfo {
    let settings =
        user.into_iter().fold(RedisConnectionInfo::default(), RedisConnectionInfo::set_username);
    password.into_iter().fold(settings, RedisConnectionInfo::set_password)
}

pub fn is_refused_login(error: &RedisError) -> bool {
    let text = error.to_string();
    error.kind() == ErrorKind::AuthenticationFailed
        || ["NOAUTH", "WRONGPASS"].iter().any(|code| text.contains(code))
}

/// Of two hosts' errors, the one to report. A refusal says more than a host that is down.
pub fn clearer_error(first: RedisError, second: RedisError) -> RedisError {
    if first.is_io_error() { second } else { first }
}

pub fn other_error(cause: String) -> RedisError {
    io::Error::other(cause).into()
}
