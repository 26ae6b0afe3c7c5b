//! Flink's REST interface.

use std::io::{BufReader, Read};
use std::time::Duration;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use ureq::http::{Response, StatusCode, Uri};
use ureq::{Agent, Body, SendBody};

use super::replies::Setting;
use super::{FlinkError, trace};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(1800);

#[derive(Clone)]
pub(super) struct Rest {
    address: String,
    agent: Agent,
}

impl Rest {
    /// Takes the address as a browser shows it too: without a scheme, or with a page after `#`.
    pub(super) fn new(given: &str) -> Result<Self, FlinkError> {
        let address = given.trim().split('#').next().unwrap_or_default();
        let (scheme, place) = address.split_once("://").unwrap_or(("http", address));
        let address = format!("http://{}", place.trim_end_matches('/'));
        if !scheme.eq_ignore_ascii_case("http") || address.parse::<Uri>().is_err() {
            return Err(FlinkError::InvalidAddress {
                address: given.to_owned(),
            });
        }
        let agent = Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(REQUEST_TIMEOUT));
        Ok(Rest {
            address,
            agent: agent.build().into(),
        })
    }

    /// The cluster's version, if it is one that the bridge works with.
    pub(super) fn version(&self) -> Result<String, FlinkError> {
        #[derive(Deserialize)]
        struct Config {
            #[serde(rename = "flink-version")]
            version: String,
        }
        match self.get::<Config>("/config")?.version {
            version if version.starts_with("2.2.") => Ok(version),
            found => Err(FlinkError::UnsupportedVersion { found }),
        }
    }

    pub(super) fn slots(&self) -> Result<u32, FlinkError> {
        #[derive(Deserialize)]
        struct Overview {
            #[serde(rename = "slots-total")]
            slots: u32,
        }
        Ok(self.get::<Overview>("/overview")?.slots)
    }

    /// What the cluster's configuration states. If a proxy hides that, Flink's defaults are assumed.
    pub(super) fn settings(&self) -> Vec<Setting> {
        self.get("/jobmanager/config").unwrap_or_else(|error| {
            tracing::warn!(%error, "the cluster does not show its settings");
            Vec::new()
        })
    }

    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, FlinkError> {
        self.read(path, self.agent.get(self.url(path)).call())
    }

    pub(super) fn patch(&self, path: &str, body: &Value) -> Result<(), FlinkError> {
        let request = self
            .agent
            .patch(self.url(path))
            .content_type("application/json");
        self.read(path, request.send(body.to_string()))
            .map(|IgnoredAny| ())
    }

    pub(super) fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        content_type: &str,
        length: u64,
        body: &mut dyn Read,
    ) -> Result<T, FlinkError> {
        let request = self.agent.post(self.url(path)).content_type(content_type);
        let request = request.header("content-length", length).config();
        let request = request.timeout_global(Some(UPLOAD_TIMEOUT)).build();
        self.read(path, request.send(SendBody::from_reader(body)))
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.address)
    }

    fn read<T: DeserializeOwned>(
        &self,
        path: &str,
        response: Result<Response<Body>, ureq::Error>,
    ) -> Result<T, FlinkError> {
        #[derive(Deserialize)]
        struct Refusal {
            errors: Vec<String>,
        }
        let unreachable = |reason| FlinkError::Unreachable {
            address: self.address.clone(),
            reason,
        };
        let response = response.map_err(|error| match error {
            ureq::Error::Io(error) => unreachable(error.to_string()),
            other => unreachable(other.to_string()),
        })?;
        let status: StatusCode = response.status();
        let body = BufReader::new(response.into_body().into_reader());
        let not_flink = |error| {
            unreachable(format!(
                "the answer to `{path}` ({status}) is not Flink's: {error}"
            ))
        };
        if status.is_success() {
            return serde_json::from_reader(body).map_err(not_flink);
        }
        let Refusal { errors } = serde_json::from_reader(body).map_err(not_flink)?;
        Err(FlinkError::Rejected {
            request: path.to_owned(),
            reason: trace::root_cause(&errors.join("\n")),
        })
    }
}
