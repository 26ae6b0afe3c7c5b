//! Macros that are defined in another folder than their caller. Each gives a graph and its text.

macro_rules! named_inside {
    () => {
        (include_job_graph!("etl.jg"), include_str!("etl.jg"))
    };
}

macro_rules! only_beside_the_caller {
    () => {
        (
            include_job_graph!("elsewhere/etl.jg"),
            include_str!("elsewhere/etl.jg"),
        )
    };
}

macro_rules! invalid_beside_the_definition {
    () => {
        (include_job_graph!("twin.jg"), include_str!("twin.jg"))
    };
}

macro_rules! named_by_expr {
    ($path:expr) => {
        (include_job_graph!($path), include_str!($path))
    };
}

macro_rules! named_by_token {
    ($path:tt) => {{
        let text = include_str!($path);
        (include_job_graph!($path), text)
    }};
}

macro_rules! named_in_part {
    ($stem:literal) => {
        (
            include_job_graph!(concat!($stem, ".jg")),
            include_str!(concat!($stem, ".jg")),
        )
    };
}
