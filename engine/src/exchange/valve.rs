//! Combines the watermarks of an edge's channels, by the rules of Flink's `StatusWatermarkValve`.

use crate::base::{InputStatus, Watermark};

pub(crate) struct Valve {
    channels: Vec<Channel>,
    /// Never falls.
    time: i64,
    active: usize,
    finished: usize,
    /// The channel that `time` comes from, if known. Until it moves, no other can raise `time`.
    slowest: Option<usize>,
}

#[derive(Clone)]
struct Channel {
    time: i64,
    status: InputStatus,
    /// Active, and not behind the valve, as one that was idle may be.
    is_aligned: bool,
}

impl Valve {
    pub(crate) fn new(channels: usize) -> Self {
        let channel = Channel {
            time: i64::MIN,
            status: InputStatus::Active,
            is_aligned: true,
        };
        Valve {
            channels: vec![channel; channels],
            time: i64::MIN,
            active: channels,
            finished: 0,
            slowest: None,
        }
    }

    pub(crate) fn watermark(&self) -> Watermark {
        let status = match self.active {
            1.. => InputStatus::Active,
            0 if self.finished < self.channels.len() => InputStatus::Idle,
            0 => InputStatus::Finished,
        };
        Watermark::new(self.time, status)
    }

    /// Takes what a producer says at a flush. If its time has risen, it has been active since the last.
    pub(crate) fn update(&mut self, channel: usize, watermark: &Watermark) {
        if watermark.time > self.channels[channel].time {
            self.set_status(channel, InputStatus::Active);
            self.advance(channel, watermark.time);
        }
        self.set_status(channel, watermark.status);
    }

    pub(crate) fn advance(&mut self, index: usize, time: i64) {
        let channel = &mut self.channels[index];
        if channel.status == InputStatus::Active && time > channel.time {
            channel.time = time;
            channel.is_aligned |= time >= self.time;
            if self.slowest.is_none_or(|slowest| slowest == index) {
                self.follow_slowest();
            }
        }
    }

    pub(crate) fn set_status(&mut self, index: usize, status: InputStatus) {
        let channel = &mut self.channels[index];
        let before = channel.status;
        if before == status || before == InputStatus::Finished {
            return;
        }
        channel.status = status;
        channel.is_aligned = status == InputStatus::Active && channel.time >= self.time;
        let held_back = before == InputStatus::Active && channel.time == self.time;
        self.active += usize::from(status == InputStatus::Active);
        self.active -= usize::from(before == InputStatus::Active);
        self.finished += usize::from(status == InputStatus::Finished);
        self.slowest = None;
        match self.active {
            _ if !held_back => {}
            0 => self.time = (self.channels.iter()).fold(self.time, |all, each| all.max(each.time)),
            _ => self.follow_slowest(),
        }
    }

    fn follow_slowest(&mut self) {
        let aligned = (0..self.channels.len()).filter(|&index| self.channels[index].is_aligned);
        self.slowest = aligned.min_by_key(|&index| self.channels[index].time);
        if let Some(slowest) = self.slowest {
            self.time = self.time.max(self.channels[slowest].time);
        }
    }
}
