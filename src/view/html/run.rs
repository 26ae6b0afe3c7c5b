use crate::plan::ExecutionJobVertex;
use crate::view::fold::Fold;
pub const LEGEND: &str = "";
#[derive(Clone, Copy, Debug)]
pub struct Run<'a>(&'a ());
impl Run<'_> {
    pub fn figures(self) -> Vec<(&'static str, String)> {
        vec![]
    }
    pub fn card_lines(self, _: ExecutionJobVertex<'_>) -> Vec<String> {
        vec![]
    }
    pub fn totals(self, _: ExecutionJobVertex<'_>, _: std::ops::Range<u32>) -> Self {
        self
    }
    pub fn has_restarted(self) -> bool {
        false
    }
    pub fn facts(self) -> Vec<String> {
        vec![]
    }
    pub fn write_sections(self, _: &mut std::fmt::Formatter<'_>, _: Fold) -> std::fmt::Result {
        Ok(())
    }
}
