//! Formats of a user's own.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use jobgraph::BoxError;
use jobgraph::prelude::*;
use jobgraph::sink::{Encoder, FileSink, OutputFormat};
use jobgraph::source::{FileHandle, FileSource, FormatError, InputFormat, read};

use crate::jobs::{checkpointing, sorted};
use crate::support::{Folder, collect, names_in};

/// A byte for each record, and a footer that counts them. It holds its extension.
struct Counted(String);
struct Count(u8);

fn counted() -> Counted {
    Counted("bytes".to_owned())
}

impl OutputFormat<u8> for Counted {
    type Encoder = Count;

    fn extension(&self) -> &str {
        &self.0
    }

    fn encoder(&self) -> Result<Count, BoxError> {
        Ok(Count(0))
    }

    fn has_footer(&self) -> bool {
        true
    }
}

impl Encoder<u8> for Count {
    fn encode(&mut self, record: &u8, out: &mut Vec<u8>) -> Result<(), BoxError> {
        self.0 += 1;
        out.push(*record);
        Ok(())
    }

    /// More than the sink allows, from the second record on.
    fn footer_bytes(&self) -> usize {
        usize::from(self.0) * (40 << 20)
    }

    fn finish(self, out: &mut Vec<u8>) -> Result<(), BoxError> {
        out.push(self.0);
        Ok(())
    }
}

impl InputFormat for Counted {
    type Item = u8;
    type Metadata = u8;

    fn metadata(&self, mut file: FileHandle) -> Result<u8, BoxError> {
        let mut count = [0];
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut count)?;
        Ok(count[0])
    }

    fn blocks(&self, count: &u8) -> Vec<u64> {
        vec![u64::from(*count)]
    }

    fn open(
        &self,
        mut file: FileHandle,
        _: u8,
        records: Range<u64>,
    ) -> Result<impl Iterator<Item = Result<u8, FormatError>>, BoxError> {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(records.start))?;
        file.clone().seek(SeekFrom::End(0))?;
        file.read_to_end(&mut bytes)?;
        Ok(bytes.into_iter().map(|byte| match byte {
            255 => Err(FormatError::record("too large").field("byte").text("ff")),
            byte => Ok(byte),
        }))
    }
}

fn read_back(path: std::path::PathBuf) -> Vec<u8> {
    collect(read(FileSource::new(path, counted()))).unwrap()
}

#[test]
fn a_part_ends_when_footers_take_too_much_memory() {
    let folder = Folder::new();
    let write = |name, options| {
        let sink = FileSink::new(folder.path(name), counted()).partition_by("r", |n: &u8| n / 5);
        let job = job_graph! { vertex bytes = from_iter(0..10).write(sink); };
        job.options(options).run().unwrap();
        assert_eq!(sorted(read_back(folder.path(name))), Vec::from_iter(0..10));
    };
    write("batch", RunOptions::new());
    write("batch", RunOptions::new());
    assert_eq!(
        names_in(&folder.path("batch/r=0")),
        [0, 1, 2].map(|part| format!("part-00000-0000{part}.bytes"))
    );
    write("streaming", checkpointing(&folder.path("state")));
    assert!(names_in(&folder.path("streaming/r=0")).len() >= 3);
}

#[test]
fn a_format_with_a_footer_and_no_join_needs_one_subtask() {
    let folder = Folder::new();
    let write = |subtasks: u32| {
        let sink = FileSink::new(folder.path("out"), counted());
        job_graph! { vertex bytes [parallelism = { subtasks }] = generate(|_, _| 1..4).write(sink); }.run()
    };
    write(1).unwrap();
    assert!(folder.message(write(2)).ends_with("use `.in_parts()`"));
    assert_eq!(read_back(folder.path("out")), [1, 2, 3]);
}

#[test]
fn errors_get_their_file_and_their_row() {
    let folder = Folder::new();
    let source = |bytes: &[u8]| read(FileSource::new(folder.write("f", bytes), counted()));
    let records = collect(source(&[1, 255, 2]).keep_bad_records()).unwrap();
    let bad = records[1].as_ref().unwrap_err();
    assert_eq!(
        (bad.line(), bad.field(), bad.text()),
        (2, Some("byte"), "ff")
    );
    assert_eq!(
        folder.message(collect(source(&[]))),
        "`f`: a seek leads outside the file"
    );
}
