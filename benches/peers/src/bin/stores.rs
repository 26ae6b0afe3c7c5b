//! The updates of `benches/state.rs` on an embedded store: `stores fjall|redb FOLDER [KEYS]`.
//!
//! Each of two threads has half the keys and a store of its own, with 128 MiB for caches and buffers.

#[path = "../../../support/keys.rs"]
mod keys;

use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};

use keys::{KeyOf, each_once, scramble, skewed, uniform};
use redb::ReadableTable;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;
type State = [u8; 96];

const THREADS: u64 = 2;
const MEMORY: usize = 128 << 20;
/// As a checkpoint does, a store makes its updates durable this often.
const SYNC_INTERVAL: Duration = Duration::from_secs(10);
/// The phases that only update end early, since a store needs minutes for them.
const UPDATE_TIME: Duration = Duration::from_secs(30);

trait Store: Send {
    /// Reads and writes the state of each key, and then makes all of that durable.
    fn update(&self, keys: &mut dyn Iterator<Item = u64>) -> Result<()>;
}

struct Fjall(fjall::Database, fjall::Keyspace);

impl Fjall {
    fn open(path: &Path) -> Result<Box<dyn Store>> {
        let database = fjall::Database::builder(path)
            .cache_size(MEMORY as u64 / 2)
            .manual_journal_persist(true)
            .open()?;
        let states = database.keyspace("states", || {
            fjall::KeyspaceCreateOptions::default()
                .max_memtable_size(MEMORY as u64 / 4)
                .manual_journal_persist(true)
        })?;
        Ok(Box::new(Fjall(database, states)))
    }
}

impl Store for Fjall {
    fn update(&self, keys: &mut dyn Iterator<Item = u64>) -> Result<()> {
        for key in keys {
            let state = next_state(key, self.1.get(key.to_be_bytes())?.as_deref());
            self.1.insert(key.to_be_bytes(), state)?;
        }
        Ok(self.0.persist(fjall::PersistMode::SyncData)?)
    }
}

struct Redb(redb::Database);

impl Redb {
    fn open(path: &Path) -> Result<Box<dyn Store>> {
        let database = redb::Builder::new().set_cache_size(MEMORY).create(path)?;
        Ok(Box::new(Redb(database)))
    }
}

impl Store for Redb {
    fn update(&self, keys: &mut dyn Iterator<Item = u64>) -> Result<()> {
        let transaction = self.0.begin_write()?;
        let mut states =
            transaction.open_table(redb::TableDefinition::<u64, &State>::new("states"))?;
        for key in keys {
            let state = next_state(key, states.get(key)?.as_ref().map(|old| &old.value()[..]));
            states.insert(key, &state)?;
        }
        drop(states);
        Ok(transaction.commit()?)
    }
}

/// Bytes that depend on the old state, and that compression cannot shrink.
fn next_state(key: u64, old: Option<&[u8]>) -> State {
    let (mut state, mut word) = ([0; 96], key + old.map_or(1, |old| u64::from(old[0])));
    for bytes in state.chunks_mut(8) {
        word = scramble(word);
        bytes.copy_from_slice(&word.to_le_bytes());
    }
    state
}

/// Updates the keys of `count` records or until `limit` has passed, and returns how many.
fn run(store: &dyn Store, count: u64, limit: Duration, key: impl Fn(u64) -> u64) -> Result<u64> {
    let (start, mut done) = (Instant::now(), 0);
    while done < count && start.elapsed() < limit {
        let sync = Instant::now() + SYNC_INTERVAL;
        let numbers = (done..count).take_while(|n| n % 1024 != 0 || Instant::now() < sync);
        store.update(&mut numbers.inspect(|_| done += 1).map(&key))?;
    }
    Ok(done)
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (open, folder): (fn(&Path) -> _, _) = match &arguments[..] {
        [name, folder, ..] if name == "fjall" => (Fjall::open, Path::new(folder)),
        [name, folder, ..] if name == "redb" => (Redb::open, Path::new(folder)),
        _ => return Err("usage: stores fjall|redb FOLDER [KEYS]".into()),
    };
    let keys = arguments.get(2).map_or(Ok(20_000_000), |n| n.parse())? / THREADS;
    std::fs::create_dir(folder)?;
    let stores = (0..THREADS).map(|thread| open(&folder.join(thread.to_string())));
    let mut stores = stores.collect::<Result<Vec<_>>>()?;

    let phases: [(_, _, _, KeyOf); 3] = [
        ("new", keys, Duration::MAX, each_once),
        ("uniform", keys / 2, UPDATE_TIME, uniform),
        ("skewed", keys, UPDATE_TIME, skewed),
    ];
    for (name, count, limit, key) in phases {
        let start = Instant::now();
        let done = std::thread::scope(|scope| {
            let threads: Vec<_> = (stores.iter_mut())
                .map(|store| scope.spawn(move || run(&**store, count, limit, |n| key(n, keys))))
                .collect();
            (threads.into_iter())
                .map(|thread| thread.join().expect("a store does not panic"))
                .sum::<Result<u64>>()
        })?;
        let rate = done as f64 / start.elapsed().as_secs_f64() / 1e6;
        println!("{name} keys: {rate:.2} million records a second");
    }
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find(|line| line.starts_with("VmHWM"));
    println!("{}", peak.unwrap_or_default());
    Ok(())
}
