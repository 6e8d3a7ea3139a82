use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use arrow_pyarrow::PyArrowType;
use arrow_schema::Schema;
use pyo3::prelude::*;
use sdkfast_core::Error;
use sdkfast_core::input::Source;
use sdkfast_core::output::Folder;
use sdkfast_core::pipeline::{self, Plan, Run, Sink};
use sdkfast_core::settings::Settings;

use crate::stream::Stream;
use crate::tokenizer::Tokenizer;
use crate::{raised, to_json};

/// How often a run lets Python handle signals and draw progress.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The groups of sentences that a survey found.
#[pyclass(frozen, module = "sdkfast._native")]
pub struct Links(Arc<pipeline::Links>);

/// Sources and settings, ready to run.
#[pyclass(frozen, module = "sdkfast._native")]
pub struct Job {
    sources: Vec<Source>,
    settings: Settings,
    tokenizers: Vec<Py<Tokenizer>>,
    links: Arc<pipeline::Links>,
}

#[pymethods]
impl Job {
    /// A source is its path (`None` for standard input), its name and its split's index.
    #[new]
    fn new(
        sources: Vec<(Option<PathBuf>, String, usize)>,
        settings: &str,
        tokenizers: Vec<Py<Tokenizer>>,
        links: Option<&Links>,
    ) -> PyResult<Self> {
        Ok(Self {
            sources: sources
                .into_iter()
                .map(|(path, name, split)| Source { path, name: name.into(), split })
                .collect(),
            settings: serde_json::from_str(settings)
                .map_err(|cause| raised(Error::Usage(format!("bad option: {cause}"))))?,
            tokenizers,
            links: links.map(|links| Arc::clone(&links.0)).unwrap_or_default(),
        })
    }

    fn survey(
        &self,
        infer_labels: bool,
        progress: &Bound<PyAny>,
    ) -> PyResult<(BTreeMap<&'static str, Vec<String>>, Links)> {
        let run = pipeline::survey(self.sources.clone(), &self.settings, infer_labels).map_err(raised)?;
        let survey = wait(run, progress)?.finish();
        Ok((survey.labels, Links(survey.links)))
    }

    /// Writes the data files into an existing folder, and gives a report as JSON.
    fn convert(&self, folder: PathBuf, progress: &Bound<PyAny>) -> PyResult<String> {
        let plan = self.plan()?;
        let run = pipeline::convert(Arc::clone(&plan), Folder::new(folder, plan)).map_err(raised)?;
        to_json(&wait(run, progress)?.finish().map_err(raised)?)
    }

    /// One for each task.
    fn schemas(&self) -> PyResult<Vec<PyArrowType<Schema>>> {
        Ok(self.plan()?.schemas().map(|schema| PyArrowType(schema.clone())).collect())
    }

    fn stream(&self) -> PyResult<Stream> {
        Stream::start(self.plan()?)
    }
}

impl Job {
    fn plan(&self) -> PyResult<Arc<Plan>> {
        let tokenizers = self.tokenizers.iter().map(|tokenizer| Arc::clone(&tokenizer.get().0)).collect();
        Plan::new(self.sources.clone(), self.settings.clone(), tokenizers, Arc::clone(&self.links))
            .map(Arc::new)
            .map_err(raised)
    }
}

/// Waits without the GIL, and calls `progress` with the bytes read. An exception stops the run.
fn wait<S: Sink>(run: Run<S>, progress: &Bound<PyAny>) -> PyResult<S> {
    loop {
        let ended = progress.py().detach(|| run.wait(POLL_INTERVAL));
        progress.py().check_signals()?;
        progress.call1((run.bytes_read(),))?;
        if let Some(ended) = ended {
            return ended.map_err(raised);
        }
    }
}
