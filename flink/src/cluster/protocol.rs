//! The frames between a subtask's program and its Flink task, over a socket of their own.
//!
//! A frame is a tag byte, a 64-bit key, a 32-bit length and a payload, big-endian.
//!
//! | Tag | Key | From the task | From the program |
//! |---|---|---|---|
//! | `START` | | which subtask to run, as JSON | |
//! | `DATA` | edge, lane | a network buffer of that channel | one record for that subpartition |
//! | `END` | input | the input has ended | all outputs have ended |
//! | `BARRIER` | checkpoint | all inputs are at this barrier | |
//! | `STATE` | checkpoint | before `START`: the state to restore | the state at the barrier |
//! | `DECLINE` | checkpoint | | there is no state to be had yet |
//! | `COMMIT` | checkpoint | it is complete | |
//! | `STATUS` | | | figures for the report |
//! | `CLOSE` | | the task may finish | the last figures, with the result |
//! | `FAILURE` | may retry | | the message to fail with |
//!
//! Flink's records are the [`pieces`] of batches. It cuts them into buffers anywhere.

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufWriter, Read, Write};
use std::sync::{Mutex, PoisonError};

use jobgraph_engine::remote::{Inbound, Link, Outbound};
use serde::Deserialize;

use super::pieces::{self, Channel};
use super::trace;

const START: u8 = 0;
const DATA: u8 = 1;
const END: u8 = 2;
const BARRIER: u8 = 3;
const STATE: u8 = 4;
const DECLINE: u8 = 5;
const COMMIT: u8 = 6;
const STATUS: u8 = 7;
const CLOSE: u8 = 8;
const FAILURE: u8 = 9;

const BROADCAST_LANE: u32 = u32::MAX;

/// What the task says first.
#[derive(Debug, Deserialize)]
pub(super) struct Start {
    pub(super) vertex: usize,
    pub(super) index: u32,
    pub(super) parallelism: u32,
    pub(super) attempt: u32,
    pub(super) subpartitions: Vec<usize>,
    #[serde(default)]
    channels: Vec<usize>,
    #[serde(skip)]
    pub(super) restored: Option<(u64, Vec<u8>)>,
}

pub(super) struct FrameWriter<W: Write>(Mutex<BufWriter<W>>);

impl<W: Write> FrameWriter<W> {
    pub(super) fn new(socket: W) -> Self {
        FrameWriter(Mutex::new(BufWriter::new(socket)))
    }

    pub(super) fn fail(&self, message: &str, may_retry: bool) -> io::Result<()> {
        self.write(FAILURE, may_retry.into(), &[message.as_bytes()])
    }

    fn write(&self, tag: u8, key: u64, payload: &[&[u8]]) -> io::Result<()> {
        let mut socket = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        write_frame(&mut *socket, tag, key, payload)?;
        socket.flush()
    }

    /// Holds the lock throughout, so that no barrier comes between two pieces.
    fn write_batch(&self, output: usize, lane: u32, batch: &[u8]) -> io::Result<()> {
        let key = (output as u64) << 32 | u64::from(lane);
        let mut socket = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (header, piece) in pieces::cut(lane, batch) {
            write_frame(&mut *socket, DATA, key, &[&header, piece])?;
        }
        socket.flush()
    }
}

fn write_frame(socket: &mut impl Write, tag: u8, key: u64, payload: &[&[u8]]) -> io::Result<()> {
    let length: usize = payload.iter().map(|part| part.len()).sum();
    let length = i32::try_from(length).map_err(io::Error::other)?;
    let header: [&[u8]; 3] = [&[tag], &key.to_be_bytes(), &length.to_be_bytes()];
    let mut parts = header.iter().chain(payload);
    parts.try_for_each(|part| socket.write_all(part))
}

impl<W: Write + Send> Link for FrameWriter<W> {
    fn send(&self, message: Outbound<'_>) -> io::Result<()> {
        match message {
            Outbound::Batch {
                output,
                subpartition,
                bytes,
            } => {
                let lane = subpartition.map_or(BROADCAST_LANE, |lane| lane as u32);
                self.write_batch(output, lane, bytes)
            }
            Outbound::End => self.write(END, 0, &[]),
            Outbound::State(checkpoint, state) => self.write(STATE, checkpoint, &[state]),
            Outbound::Decline(checkpoint) => self.write(DECLINE, checkpoint, &[]),
            Outbound::Status(status) => self.write(STATUS, 0, &[status]),
            Outbound::Closed(status) => self.write(CLOSE, 0, &[status]),
            Outbound::Failure(failure) => {
                self.fail(&trace::message(failure), failure.is_recoverable)
            }
        }
    }
}

/// Yields the task's messages until the socket closes.
pub(super) struct FrameReader<R> {
    socket: R,
    payload: Vec<u8>,
    /// By the key of their frames.
    channels: HashMap<u64, Channel>,
    ready: VecDeque<Inbound>,
}

impl<R: Read> FrameReader<R> {
    pub(super) fn new(socket: R) -> Self {
        FrameReader {
            socket,
            payload: Vec::new(),
            channels: HashMap::new(),
            ready: VecDeque::new(),
        }
    }

    pub(super) fn start(&mut self) -> io::Result<Start> {
        let mut restored = None;
        loop {
            match self.read()? {
                (STATE, checkpoint) => {
                    restored = Some((checkpoint, std::mem::take(&mut self.payload)))
                }
                (START, _) => {
                    let start: Start = serde_json::from_slice(&self.payload)?;
                    self.ready
                        .push_back(Inbound::Channels(start.channels.clone()));
                    return Ok(Start { restored, ..start });
                }
                _ => return Err(io::ErrorKind::InvalidData.into()),
            }
        }
    }

    fn read(&mut self) -> io::Result<(u8, u64)> {
        let (mut tag, mut key, mut length) = ([0], [0; 8], [0; 4]);
        for field in [&mut tag[..], &mut key, &mut length] {
            self.socket.read_exact(field)?;
        }
        self.payload.resize(u32::from_be_bytes(length) as usize, 0);
        self.socket.read_exact(&mut self.payload)?;
        Ok((tag[0], u64::from_be_bytes(key)))
    }

    fn reassemble(&mut self, key: u64) {
        let (channel, mut buffer) = (self.channels.entry(key).or_default(), &self.payload[..]);
        while let Some(batch) = channel.next_batch(&mut buffer) {
            self.ready
                .push_back(Inbound::Batch((key >> 32) as usize, batch));
        }
    }
}

impl<R: Read> Iterator for FrameReader<R> {
    type Item = Inbound;

    fn next(&mut self) -> Option<Inbound> {
        while self.ready.is_empty() {
            match self.read().ok()? {
                (DATA, channel) => self.reassemble(channel),
                (END, input) => return Some(Inbound::End(input as usize)),
                (BARRIER, checkpoint) => return Some(Inbound::Barrier(checkpoint)),
                (COMMIT, checkpoint) => return Some(Inbound::Commit(checkpoint)),
                (CLOSE, _) => return Some(Inbound::Close),
                _ => return None,
            }
        }
        self.ready.pop_front()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_survive_any_cut_into_buffers_on_interleaved_channels() {
        let records = [vec![1; 13], vec![2; 300], vec![3; 1]];
        let stream: Vec<u8> = records
            .iter()
            .flat_map(|record| pieces::cut(0, record))
            .flat_map(|(header, piece)| [&header, piece].concat())
            .collect();
        for buffer_bytes in 1..=stream.len() {
            let mut sent = Vec::new();
            let task = FrameWriter::new(&mut sent);
            for buffer in stream.chunks(buffer_bytes) {
                task.write(DATA, 5, &[buffer]).unwrap();
                task.write(DATA, 1 << 32 | 5, &[buffer]).unwrap();
            }
            drop(task);
            let mut inputs = [Vec::new(), Vec::new()];
            for message in FrameReader::new(&sent[..]) {
                let Inbound::Batch(input, batch) = message else {
                    panic!("{message:?}")
                };
                inputs[input].push(batch);
            }
            assert_eq!(inputs, [records.clone(), records.clone()]);
        }
    }

    #[test]
    fn the_bridge_numbers_the_tags_alike() {
        let java = include_str!("../../bridge/jobgraph/Frame.java");
        let (names, _) = java
            .split_once("enum Tag {")
            .unwrap()
            .1
            .split_once('}')
            .unwrap();
        let names: Vec<_> = names.split(',').map(str::trim).collect();
        macro_rules! check {
            ($($tag:ident),*) => { $(assert_eq!(names[$tag as usize], stringify!($tag));)* };
        }
        check!(
            START, DATA, END, BARRIER, STATE, DECLINE, COMMIT, STATUS, CLOSE, FAILURE
        );
    }
}
