//! Sends a job to the cluster: its JobGraph, the bridge, and what starts the program there.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{Cursor, Read};
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::FlinkError;
use super::rest::Rest;
use super::toolchain::Toolchain;

/// The files that each task gets, by the names that `Program.java` asks for.
pub(super) const ARTIFACTS: [&str; 3] = ["program", "launcher", "manifest"];

/// Returns Flink's id of the job.
pub(super) fn upload(
    rest: &Rest,
    toolchain: &Toolchain,
    work_folder: &Path,
    blueprint: &Value,
    launcher: Vec<u8>,
    manifest: Vec<u8>,
) -> Result<String, FlinkError> {
    let (json, graph) = (work_folder.join("job.json"), work_folder.join("job.bin"));
    fs::write(&json, blueprint.to_string()).map_err(FlinkError::io(&json))?;
    toolchain.write_job_graph(&json, &graph)?;

    let request = json!({
        "executionPlanFileName": "graph",
        "jobJarFileNames": ["bridge.jar"],
        "jobArtifactFileNames": ARTIFACTS.map(|name| json!({ "entryName": name, "fileName": name })),
    });
    let [program_name, launcher_name, briefing_name] = ARTIFACTS;
    let mut form = Form::new(&request);
    form.file("graph", &graph)?;
    form.file("bridge.jar", &toolchain.bridge)?;
    form.file(program_name, &own_executable()?)?;
    form.bytes(launcher_name, launcher);
    form.bytes(briefing_name, manifest);
    form.post(rest)
}

/// On Linux, this is the running program even after a build has replaced its file.
fn own_executable() -> Result<std::path::PathBuf, FlinkError> {
    match cfg!(target_os = "linux") {
        true => Ok("/proc/self/exe".into()),
        false => std::env::current_exe().map_err(FlinkError::io("the running program")),
    }
}

/// A `multipart/form-data` body that reads its files as it is sent.
struct Form {
    /// Random, since a constant would be in the executable that is sent.
    boundary: String,
    parts: Box<dyn Read>,
    length: u64,
}

impl Form {
    fn new(request: &Value) -> Self {
        let random = RandomState::new();
        let boundary = format!("{:016x}{:016x}", random.hash_one(0), random.hash_one(1));
        let first = format!(
            "--{boundary}\r\nContent-Disposition: form-data; name=\"request\"\r\n\r\n{request}"
        );
        Form {
            boundary,
            length: first.len() as u64,
            parts: Box::new(Cursor::new(first)),
        }
    }

    fn file(&mut self, name: &str, path: &Path) -> Result<(), FlinkError> {
        let file = File::open(path).map_err(FlinkError::io(path))?;
        let length = file.metadata().map_err(FlinkError::io(path))?.len();
        self.heading(name);
        self.append(length, file);
        Ok(())
    }

    fn bytes(&mut self, name: &str, bytes: Vec<u8>) {
        self.heading(name);
        self.append(bytes.len() as u64, Cursor::new(bytes));
    }

    fn heading(&mut self, name: &str) {
        self.after_boundary(&format!(
            "\r\nContent-Disposition: form-data; name=\"{name}\"; filename=\"{name}\"\r\n\
             Content-Type: application/octet-stream\r\n\r\n"
        ));
    }

    fn after_boundary(&mut self, text: &str) {
        let text = format!("\r\n--{}{text}", self.boundary);
        self.append(text.len() as u64, Cursor::new(text));
    }

    fn append(&mut self, length: u64, part: impl Read + 'static) {
        let earlier = std::mem::replace(&mut self.parts, Box::new(std::io::empty()));
        self.parts = Box::new(earlier.chain(part));
        self.length += length;
    }

    fn post(mut self, rest: &Rest) -> Result<String, FlinkError> {
        #[derive(Deserialize)]
        struct Submitted {
            #[serde(rename = "jobUrl")]
            path: String,
        }
        self.after_boundary("--\r\n");
        let content_type = format!("multipart/form-data; boundary={}", self.boundary);
        let Submitted { path } = rest.post("/jobs", &content_type, self.length, &mut self.parts)?;
        Ok(path.trim_start_matches("/jobs/").to_owned())
    }
}
