//! The shell script that starts this program again as it was started here.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use jobgraph_engine::Error;
use jobgraph_engine::remote::refusal;

const TEMPLATE: &str = include_str!("../../bridge/launcher.sh");
const PLACEHOLDER: &str = "folder=.\nset -- \"$program\"\n";

pub(super) fn launcher(
    folder: &Path,
    arguments: impl IntoIterator<Item = OsString>,
    variables: &[(String, OsString)],
) -> Result<Vec<u8>, Error> {
    let (head, tail) = TEMPLATE
        .split_once(PLACEHOLDER)
        .expect("the template has one");
    let mut script = [head.as_bytes(), b"folder=", &quoted(folder.as_os_str())].concat();
    // Ahead of the program as arguments of `env`, where they cannot touch the script's own variables.
    script.extend(b"\nset --");
    for (name, value) in variables {
        if name.is_empty() || name.contains(['=', '\0']) || value.as_bytes().contains(&0) {
            return Err(refusal(format!(
                "`{name}` cannot be set for the subtasks: a variable needs a name without `=`, and holds no NUL"
            )));
        }
        script.push(b' ');
        script.extend(quoted(&[name.as_ref(), &**value].join(OsStr::new("="))));
    }
    script.extend(b" \"$program\"");
    for argument in arguments {
        script.push(b' ');
        script.extend(quoted(&argument));
    }
    script.push(b'\n');
    script.extend(tail.as_bytes());
    Ok(script)
}

fn quoted(word: &OsStr) -> Vec<u8> {
    let parts: Vec<_> = word.as_bytes().split(|&byte| byte == b'\'').collect();
    [b"'", &parts.join(&br"'\''"[..])[..], b"'"].concat()
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Read};
    use std::os::unix::ffi::OsStringExt;
    use std::process::{Child, Command, Stdio};

    use super::*;

    /// Launches `sh` as the program.
    fn launch(folder: &Path, code: &str, argument: OsString) -> (Child, tempfile::NamedTempFile) {
        let variables = [("child".to_owned(), "a 'b' $c".into())];
        let arguments = ["-c".into(), code.into(), argument];
        let script = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&script, launcher(folder, arguments, &variables).unwrap()).unwrap();
        let mut shell = Command::new("sh");
        shell
            .arg(script.path())
            .arg("sh")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        (shell.spawn().unwrap(), script)
    }

    fn output(folder: &Path, code: &str, argument: OsString) -> (Vec<u8>, Option<i32>) {
        let (mut shell, _script) = launch(folder, code, argument);
        let (_held_open, mut printed) = (shell.stdin.take(), Vec::new());
        shell
            .stdout
            .take()
            .unwrap()
            .read_to_end(&mut printed)
            .unwrap();
        (printed, shell.wait().unwrap().code())
    }

    #[test]
    fn arguments_and_variables_stay_text_and_the_status_comes_back() {
        let odd = b"it's $(exit) \"\xff\"\n*";
        let code = r#"cat; printf '%s|%s|%s' "$0" "$child" "$PWD"; exit 3"#;
        let (printed, status) = output("/".as_ref(), code, OsString::from_vec(odd.to_vec()));
        assert_eq!(
            (printed, status),
            ([&odd[..], b"|a 'b' $c|/"].concat(), Some(3))
        );
    }

    #[test]
    fn relative_paths_fail_where_the_folder_is_missing() {
        let code = "touch file 2>/dev/null || printf refused";
        assert_eq!(
            output("/no/such/folder".as_ref(), code, "".into()).0,
            b"refused"
        );
    }

    #[test]
    fn the_program_is_killed_when_the_task_lets_go() {
        let (mut shell, _script) = launch("/".as_ref(), "echo up; exec sleep 60", "".into());
        BufReader::new(shell.stdout.take().unwrap())
            .read_line(&mut String::new())
            .unwrap();
        drop(shell.stdin.take());
        assert_eq!(shell.wait().unwrap().code(), Some(128 + 9));
    }
}
