//! Spill files have no names, so these tests find their own through `/proc/self/fd`.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, Once};

use jobgraph::prelude::*;

use crate::support::{sorted, tiny, watched};

fn open_files_in(folder: &Path) -> Vec<PathBuf> {
    let folder = folder.canonicalize().unwrap();
    let descriptors = fs::read_dir("/proc/self/fd")
        .unwrap()
        .flatten()
        .map(|entry| entry.path());
    descriptors
        .filter(|path| fs::read_link(path).is_ok_and(|target| target.starts_with(&folder)))
        .collect()
}

#[test]
fn an_edge_has_one_private_file_until_it_is_released() {
    watched(|| {
        let folder = tempfile::tempdir().unwrap();
        let (while_reading, afterwards) = (Mutex::new(Vec::new()), AtomicUsize::new(usize::MAX));
        let look = |_| {
            let modes = open_files_in(folder.path())
                .into_iter()
                .map(|file| fs::metadata(file).unwrap().permissions().mode());
            *while_reading.lock().unwrap() = modes.map(|mode| mode & 0o777).collect();
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
        };
        let job = job_graph! {
            vertex a [parallelism = 40] = generate(|_, _| 0..1000);
            vertex b [parallelism = 40] = a.filter_map(|n| (n == 0).then(|| look(n)).and(None::<u8>));
            vertex c [parallelism = 1] = b.aggregate((), |(), _| ()).for_each(|()| {
                afterwards.store(open_files_in(folder.path()).len(), Ordering::SeqCst);
            });
            a -[rebalance, blocking]-> b -[rebalance, blocking]-> c;
        };
        job.options(tiny().slots(1).spill_folder(folder.path()))
            .run()
            .unwrap();
        assert_eq!(while_reading.into_inner().unwrap(), [0o600]);
        assert_eq!(afterwards.into_inner(), 0);
    });
}

fn survives(damage: fn(File)) {
    watched(move || {
        let (folder, once) = (tempfile::tempdir().unwrap(), Once::new());
        let damage_all = || {
            open_files_in(folder.path())
                .iter()
                .for_each(|path| damage(File::options().write(true).open(path).unwrap()))
        };
        let job = job_graph! {
            job damaged [parallelism = 2];
            vertex a = generate(|index, count| (index..20_000).step_by(count));
            vertex b = a.inspect(|_| once.call_once(damage_all)).collect();
            a -[rebalance, blocking]-> b;
        };
        let (outputs, report) = job
            .options(tiny().slots(1).spill_folder(folder.path()))
            .run_with_report()
            .unwrap();
        assert!(sorted(outputs.b).into_iter().eq(0..20_000));
        assert!(report.vertex("a").unwrap().attempts().len() > 2);
        assert!(open_files_in(folder.path()).is_empty());
    });
}

#[test]
fn a_corrupt_file_reruns_its_producer() {
    survives(|file| {
        file.write_all_at(&[0xff; 8], file.metadata().unwrap().len() / 3)
            .unwrap()
    });
}

#[test]
fn a_lost_file_reruns_its_producers() {
    survives(|file| file.set_len(0).unwrap());
}

#[test]
fn results_that_are_lost_together_are_made_again_in_one_restart() {
    watched(|| {
        let (folder, once) = (tempfile::tempdir().unwrap(), Once::new());
        let truncate = |path| {
            File::options()
                .write(true)
                .open(path)
                .unwrap()
                .set_len(0)
                .unwrap()
        };
        let job = job_graph! {
            vertex a [parallelism = 16] = generate(|index, count| (index..20_000).step_by(count));
            vertex b [parallelism = 1] = a
                .inspect(|_| once.call_once(|| open_files_in(folder.path()).into_iter().for_each(truncate)))
                .collect();
            a -[rebalance, blocking]-> b;
        };
        let options = tiny().spill_folder(folder.path());
        let (outputs, report) = job.options(options).run_with_report().unwrap();
        assert!(sorted(outputs.b).into_iter().eq(0..20_000));
        assert_eq!(report.vertex("b").unwrap().attempts().len(), 2);
    });
}

#[test]
fn one_giant_join_key_needs_few_files() {
    watched(|| {
        let (folder, files) = (tempfile::tempdir().unwrap(), AtomicUsize::new(0));
        let job = job_graph! {
            vertex probe = from_iter([(0, ())]);
            vertex build = from_iter(0..100_000).map(|n| (0, n));
            vertex rows = probe.join(build).map(|(_, (_, n))| n).inspect(|&n| {
                if n == 0 {
                    files.store(open_files_in(folder.path()).len(), Ordering::SeqCst);
                }
            }).collect();
            probe -[hash]-> rows;
            build -[hash]-> rows;
        };
        let outputs = job
            .options(tiny().spill_folder(folder.path()))
            .run()
            .unwrap();
        assert!(outputs.rows.into_iter().eq(0..100_000));
        assert!((1..=2).contains(&files.into_inner()));
    });
}
