//! The six queries, as streaming jobs with the shapes of Flink's.

use std::cmp::Ordering;
use std::time::Duration;

use jobgraph::Error;
use jobgraph::prelude::*;
use jobgraph::stream::{Chain, Emitter, Stream, Unbounded, Unkeyed};

use crate::checksum::Checksum;
use crate::events::{BLOCK, Bid, auctions, bids, hash, persons};

const DISORDER: Duration = Duration::from_millis(200);
const WINDOW: Duration = Duration::from_secs(10);
const SLIDE: Duration = Duration::from_secs(2);

pub type Query = fn(u64, &Checksum) -> Result<(), Error>;

pub const QUERIES: [(&str, Query); 6] = [
    ("q1", q1),
    ("q2", q2),
    ("q5", q5),
    ("q7", q7),
    ("q8", q8),
    ("q11", q11),
];

/// Unbounded, so that watermarks flow and windows fire as the job runs.
fn blocks(events: u64) -> Stream<impl Chain<Item = u64>, Unkeyed, Unbounded> {
    generate(move |index, count| (index as u64..events / BLOCK).step_by(count)).unbounded()
}

fn q1(events: u64, sink: &Checksum) -> Result<(), Error> {
    let job = job_graph! {
        vertex prices [parallelism = 2] = blocks(events)
            .flat_map(bids)
            .map(|bid| [bid.auction, bid.bidder, bid.price * 908 / 1000, bid.time])
            .write(sink);
    };
    job.run().map(drop)
}

fn q2(events: u64, sink: &Checksum) -> Result<(), Error> {
    let job = job_graph! {
        vertex chosen [parallelism = 2] = blocks(events)
            .flat_map(bids)
            .filter(|bid| bid.auction % 123 == 0)
            .map(|bid| [bid.auction, bid.price])
            .write(sink);
    };
    job.run().map(drop)
}

fn q5(events: u64, sink: &Checksum) -> Result<(), Error> {
    let job = job_graph! {
        vertex auctions [parallelism = 2] = blocks(events)
            .flat_map(bids)
            .event_time(|bid| bid.time, DISORDER)
            .map(|bid| (bid.auction, ()));
        vertex counts [parallelism = 2] = auctions
            .window(EventTime, sliding(WINDOW, SLIDE))
            .count()
            .map(|(auction, (window, count))| ((), [window.start as u64, auction, count]));
        // A result has its window's last millisecond, so each slide holds those of one window.
        vertex hottest [parallelism = 1] = counts
            .window(EventTime, tumbling(SLIDE))
            .fold(Vec::new(), keep_greatest(|[_, _, count]: &[u64; 3]| *count))
            .flat_map(|((), (_, rows))| rows)
            .write(sink);
        auctions -[hash]-> counts -[hash]-> hottest;
    };
    job.run().map(drop)
}

fn q7(events: u64, sink: &Checksum) -> Result<(), Error> {
    let job = job_graph! {
        vertex contenders [parallelism = 2] = blocks(events)
            .flat_map(bids)
            .event_time(|bid| bid.time, DISORDER)
            .process([(0, 0); 2], drop_outbid);
        vertex highest [parallelism = 1] = contenders
            .window(EventTime, tumbling(WINDOW))
            .fold(Vec::new(), keep_greatest(|bid: &Bid| bid.price))
            .flat_map(|((), (_, bids))| bids)
            .map(|bid| [bid.auction, bid.bidder, bid.price, bid.time])
            .write(sink);
        contenders -[hash(|_| ())]-> highest;
    };
    job.run().map(drop)
}

fn q8(events: u64, sink: &Checksum) -> Result<(), Error> {
    let job = job_graph! {
        job q8 [parallelism = 2];
        vertex events = blocks(events)
            .flat_map(|block| {
                let named = persons(block).map(|person| (person.id, Some(person.name), person.time));
                named.chain(auctions(block).map(|auction| (auction.seller, None, auction.time)))
            })
            .event_time(|(_, _, time)| *time, DISORDER)
            .map(|(person, name, _)| (person, name));
        vertex sellers = events
            .window(EventTime, tumbling(WINDOW))
            .fold((None, false), |(name, has_sold), event: Option<String>| match event {
                Some(name) => (Some(name), has_sold),
                None => (name, true),
            })
            .filter_map(|(id, (window, (name, has_sold)))| {
                let name = name.filter(|_| has_sold)?;
                Some([id, hash(name.bytes().map(u64::from)), window.start as u64])
            })
            .write(sink);
        events -[hash]-> sellers;
    };
    job.run().map(drop)
}

fn q11(events: u64, sink: &Checksum) -> Result<(), Error> {
    let job = job_graph! {
        job q11 [parallelism = 2];
        vertex bidders = blocks(events)
            .flat_map(bids)
            .event_time(|bid| bid.time, DISORDER)
            .map(|bid| (bid.bidder, ()));
        vertex runs = bidders
            .window(EventTime, sessions(WINDOW))
            .count()
            .map(|(bidder, (window, count))| [bidder, count, window.start as u64, window.end as u64])
            .write(sink);
        bidders -[hash]-> runs;
    };
    job.run().map(drop)
}

/// Keeps all the rows that share the greatest measure.
fn keep_greatest<T>(measure: impl Fn(&T) -> u64) -> impl Fn(Vec<T>, T) -> Vec<T> {
    move |mut best, row| {
        match best.first().map(|first| measure(&row).cmp(&measure(first))) {
            Some(Ordering::Less) => return best,
            Some(Ordering::Greater) => best.clear(),
            _ => {}
        }
        best.push(row);
        best
    }
}

/// Drops each bid below one that this subtask has seen in the same window, as Flink's job does.
#[inline]
fn drop_outbid(highest: &mut [(u64, u64); 2], bid: Bid, out: &mut Emitter<'_, Bid>) {
    let window = bid.time / WINDOW.as_millis() as u64;
    let highest = &mut highest[window as usize % 2];
    if highest.0 != window || bid.price >= highest.1 {
        *highest = (window, bid.price);
        out.emit(bid);
    }
}
