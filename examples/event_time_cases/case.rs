//! One line of the input.

use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
pub struct Case {
    #[serde(flatten)]
    pub kind: Kind,
    pub inputs: usize,
    pub steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Kind {
    Tumbling {
        size: u64,
        offset: i64,
        lateness: u64,
    },
    Sliding {
        size: u64,
        slide: u64,
        offset: i64,
        lateness: u64,
    },
    Session {
        gap: u64,
        lateness: u64,
    },
    WindowJoin {
        size: u64,
        offset: i64,
        lateness: u64,
    },
    IntervalJoin {
        lower: i64,
        upper: i64,
        lower_inclusive: bool,
        upper_inclusive: bool,
    },
    Timers {
        on_timer: Vec<Reaction>,
    },
    Valve,
}

#[derive(Deserialize)]
pub struct Step {
    pub input: usize,
    #[serde(flatten)]
    pub op: Op,
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Op {
    Record {
        key: String,
        time: i64,
        #[serde(flatten)]
        event: Event,
    },
    Watermark {
        time: i64,
    },
    End,
    Idle,
    Active,
}

/// The value of a record.
#[derive(Clone, Serialize, Deserialize)]
pub struct Event {
    pub value: i64,
    #[serde(default, rename = "do")]
    pub actions: Vec<Action>,
}

/// Sets or deletes a timer.
#[derive(Clone, Serialize, Deserialize)]
pub struct Action {
    pub op: String,
    pub time: i64,
}

/// What to do when a key's timer for this time first fires.
#[derive(Deserialize)]
pub struct Reaction {
    pub key: String,
    pub time: i64,
    #[serde(rename = "do")]
    pub actions: Vec<Action>,
}
