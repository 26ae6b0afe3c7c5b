//! This machine's JDK and Flink, which compile the bridge and serialize a JobGraph.

use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use super::FlinkError;

/// The version that `flink/cluster` installs.
pub(super) const VERSION: &str = "2.2.0";

macro_rules! java_sources {
    ($($class:literal),*) => {
        [$((concat!($class, ".java"), include_str!(concat!("../../bridge/jobgraph/", $class, ".java")))),*]
    };
}

const SOURCES: [(&str, &str); 11] = java_sources!(
    "BridgeTask",
    "Checkpoints",
    "Connection",
    "Frame",
    "Inputs",
    "LostProducers",
    "Outputs",
    "Program",
    "Status",
    "Stragglers",
    "WriteJobGraph"
);

pub(super) struct Toolchain {
    flink: PathBuf,
    pub(super) bridge: PathBuf,
}

impl Toolchain {
    /// Finds Flink `version`, and compiles the bridge against it unless that is cached.
    /// `work_folder` stands in for the cache where there is none to write to.
    pub(super) fn prepare(
        home: Option<&Path>,
        version: &str,
        work_folder: &Path,
    ) -> Result<Self, FlinkError> {
        let cache = variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let cache = cache.unwrap_or(work_folder.to_owned()).join("jobgraph");
        let home = home.map(Path::to_owned).or_else(|| variable("FLINK_HOME"));
        let home = home.unwrap_or_else(|| cache.join(format!("flink-{version}")));
        let flink = home.join(format!("lib/flink-dist-{version}.jar"));
        if !flink.is_file() {
            return Err(FlinkError::MissingFlink {
                jar: flink,
                version: version.to_owned(),
            });
        }

        let mut hasher = DefaultHasher::new();
        SOURCES.hash(&mut hasher);
        let mut bridge = cache.join(format!("bridge-{version}-{:016x}.jar", hasher.finish()));
        if !bridge.is_file() {
            let compiled = compile(&flink, work_folder)?;
            if store(&compiled, &cache, &bridge).is_err() {
                bridge = compiled;
            }
        }
        Ok(Toolchain { flink, bridge })
    }

    pub(super) fn write_job_graph(&self, blueprint: &Path, graph: &Path) -> Result<(), FlinkError> {
        let class_path = [&self.bridge, &self.flink].map(|jar| jar.as_os_str());
        run(jdk("java")
            .arg("-XX:TieredStopAtLevel=1")
            .arg("-cp")
            .arg(class_path.join(OsStr::new(":")))
            .arg("jobgraph.WriteJobGraph")
            .args([blueprint, graph]))
    }
}

fn compile(flink: &Path, work_folder: &Path) -> Result<PathBuf, FlinkError> {
    tracing::info!("compiling the bridge to Flink");
    let (classes, jar) = (work_folder.join("classes"), work_folder.join("bridge.jar"));
    let mut javac = jdk("javac");
    javac.args([
        "-J-XX:TieredStopAtLevel=1",
        "--release",
        "17",
        "-proc:none",
        "-cp",
    ]);
    javac.arg(flink).arg("-d").arg(&classes);
    for (name, source) in SOURCES {
        let path = work_folder.join(name);
        fs::write(&path, source).map_err(FlinkError::io(&path))?;
        javac.arg(path);
    }
    run(&mut javac)?;
    run(jdk("jar")
        .arg("-cf")
        .arg(&jar)
        .arg("-C")
        .arg(&classes)
        .arg("."))?;
    Ok(jar)
}

/// Other programs may be compiling too, so the jar appears whole or not at all.
fn store(compiled: &Path, cache: &Path, bridge: &Path) -> std::io::Result<()> {
    fs::create_dir_all(cache)?;
    let staged = tempfile::NamedTempFile::new_in(cache)?;
    fs::copy(compiled, &staged)?;
    staged.persist(bridge)?;
    Ok(())
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

fn jdk(tool: &str) -> Command {
    Command::new(variable("JAVA_HOME").map_or(tool.into(), |home| home.join("bin").join(tool)))
}

fn run(command: &mut Command) -> Result<(), FlinkError> {
    let reason = match command.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => format!(
            "failed:\n{}",
            String::from_utf8_lossy(&output.stderr).trim()
        ),
        Err(error) => format!("does not start: {error}"),
    };
    Err(FlinkError::Jdk {
        tool: command.get_program().into(),
        reason,
    })
}
