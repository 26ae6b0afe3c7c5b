//! A Kafka cluster, and the settings of its clients.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use rdkafka::ClientConfig;

use crate::KafkaError;

/// The value of a setting whose name has one of these is never shown.
const SECRET_WORDS: [&str; 7] = [
    "password",
    "secret",
    "passphrase",
    "key.pem",
    "jaas",
    "token",
    "oauthbearer",
];
/// librdkafka takes milliseconds as a 32-bit number.
const MAX_TIMEOUT: Duration = Duration::from_hours(24 * 20);

/// A Kafka cluster. Its [`source`](Self::source) and [`sink`](Self::sink) connect when their job runs.
///
/// ```
/// # use jobgraph_kafka::Kafka;
/// let kafka = Kafka::at("one:9093,two:9093")
///     .set("security.protocol", "SASL_SSL")
///     .set("sasl.mechanism", "PLAIN")
///     .set("sasl.username", "etl")
///     .set("sasl.password", "hunter2");
/// assert!(!format!("{kafka:?}").contains("hunter2"));
/// ```
#[derive(Clone)]
#[must_use]
pub struct Kafka {
    settings: BTreeMap<String, String>,
    pub(crate) timeout: Duration,
}

impl Kafka {
    /// The cluster that has these brokers, as `host:port` with commas between them.
    pub fn at(brokers: impl Into<String>) -> Self {
        Kafka {
            settings: [("bootstrap.servers".to_owned(), brokers.into())].into(),
            timeout: Duration::from_secs(60),
        }
    }

    /// Passes a setting to librdkafka, for every client. Those that the guarantees rest on, such as
    /// `enable.auto.commit`, are overridden, and `transactional.id` is refused.
    pub fn set(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.insert(name.into(), value.into());
        self
    }

    /// How long the brokers may be out of reach before the job fails. The default is a minute. An
    /// unbounded source that has started waits for as long as it takes.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout.clamp(Duration::from_secs(1), MAX_TIMEOUT);
        self
    }

    pub(crate) fn setting(&self, name: &str) -> Option<&str> {
        self.settings.get(name).map(String::as_str)
    }

    /// The user's settings count over `defaults`, and `fixed` over both.
    pub(crate) fn config(
        &self,
        defaults: &[(&str, &str)],
        fixed: &[(&str, &str)],
    ) -> Result<ClientConfig, KafkaError> {
        if let Some((name, _)) = self.settings.get_key_value("transactional.id") {
            let reason =
                "the sink makes its own ids, `jobgraph-NAME-*`; choose NAME with the sink's `name`";
            let (name, reason) = (name.clone(), reason.to_owned());
            return Err(KafkaError::Setting { name, reason });
        }
        let mut config = ClientConfig::new();
        let own = self
            .settings
            .iter()
            .map(|(name, value)| (&**name, &**value));
        for (name, value) in (defaults.iter().copied())
            .chain(own)
            .chain(fixed.iter().copied())
        {
            config.set(name, value);
        }
        Ok(config)
    }

    pub(crate) fn failure(
        &self,
        action: impl Into<String>,
        reason: impl fmt::Display,
    ) -> KafkaError {
        KafkaError::Request {
            action: action.into(),
            reason: self.without_secrets(&reason.to_string()),
        }
    }

    /// For `map_err` on the creation of a client.
    pub(crate) fn refusal(&self, error: rdkafka::error::KafkaError) -> KafkaError {
        let advise = |reason: String| match !cfg!(feature = "tls") && reason.contains("SSL") {
            true => format!("{reason}; turn on the cargo feature `kafka-tls`"),
            false => reason,
        };
        match error {
            // Under a misspelt name, any value may be a secret.
            rdkafka::error::KafkaError::ClientConfig(_, reason, name, value) => {
                KafkaError::Setting {
                    reason: self.without_secrets(&hide(&advise(reason), &format!("\"{value}\""))),
                    name,
                }
            }
            other => self.failure("create a Kafka client", advise(other.to_string())),
        }
    }

    pub(crate) fn without_secrets(&self, text: &str) -> String {
        let is_secret = |name: &str| SECRET_WORDS.iter().any(|word| name.contains(word));
        let secrets = self.settings.iter().filter(|(name, _)| is_secret(name));
        secrets.fold(text.to_owned(), |text, (_, secret)| hide(&text, secret))
    }
}

fn hide(text: &str, secret: &str) -> String {
    match secret.is_empty() {
        true => text.to_owned(),
        false => text.replace(secret, "[hidden]"),
    }
}

/// Shows only the names of the settings.
impl fmt::Debug for Kafka {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut kafka = formatter.debug_struct("Kafka");
        kafka.field("settings", &self.settings.keys());
        kafka.finish_non_exhaustive()
    }
}
