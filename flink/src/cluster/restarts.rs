//! A restart policy as the settings of a Flink job.
//!
//! A lost TaskManager fails all its regions at once. Flink's `fixed-delay` counts a restart for each,
//! but its `exponential-delay` counts one for all failures within a delay, so that serves both policies.

use std::time::Duration;

use jobgraph_engine::RestartPolicy;
use serde_json::{Value, json};

use super::blueprint::{int, millis};

/// Long enough for Flink to handle the failures that have one cause.
const MIN_DELAY: Duration = Duration::from_secs(1);

pub(super) fn restart_strategy(policy: RestartPolicy) -> Value {
    match policy {
        // Without a limit, it does not matter how restarts are counted.
        RestartPolicy::FixedDelay {
            restarts, delay, ..
        } if int(restarts) == i32::MAX => json!({
            "restart-strategy.type": "fixed-delay",
            "restart-strategy.fixed-delay.attempts": i32::MAX,
            "restart-strategy.fixed-delay.delay": time(delay),
        }),
        RestartPolicy::FixedDelay {
            restarts, delay, ..
        } if restarts > 0 => exponential(restarts, (delay, delay), Duration::MAX),
        RestartPolicy::Exponential {
            restarts,
            first_delay,
            max_delay,
            ..
        } if restarts > 0 => {
            exponential(restarts, (first_delay, max_delay), Duration::from_hours(1))
        }
        _ => json!({ "restart-strategy.type": "none" }),
    }
}

fn exponential(restarts: u32, (first, max): (Duration, Duration), reset_after: Duration) -> Value {
    json!({
        "restart-strategy.type": "exponential-delay",
        "restart-strategy.exponential-delay.attempts-before-reset-backoff": int(restarts),
        "restart-strategy.exponential-delay.initial-backoff": time(first.min(max)),
        "restart-strategy.exponential-delay.max-backoff": time(max),
        "restart-strategy.exponential-delay.backoff-multiplier": 2,
        "restart-strategy.exponential-delay.jitter-factor": 0,
        "restart-strategy.exponential-delay.reset-backoff-threshold": time(reset_after),
    })
}

fn time(duration: Duration) -> String {
    format!("{} ms", millis(duration.max(MIN_DELAY)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fixed_delay_neither_grows_nor_is_forgotten() {
        for (delay, expected) in [(0, "1000 ms"), (60, "60000 ms")] {
            let settings =
                restart_strategy(RestartPolicy::fixed_delay(3, Duration::from_secs(delay)));
            let setting = |key| &settings[format!("restart-strategy.exponential-delay.{key}")];
            assert_eq!(setting("attempts-before-reset-backoff"), 3);
            assert_eq!(setting("initial-backoff"), expected);
            assert_eq!(setting("max-backoff"), expected);
            assert_eq!(setting("reset-backoff-threshold"), &time(Duration::MAX));
        }
    }
}
