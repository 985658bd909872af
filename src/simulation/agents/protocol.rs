//! Reset and step over JSON Lines, so that agents written elsewhere can train on the environment.

use serde::{Deserialize, Serialize};

use super::{Action, Environment, Observation, Transition};
use crate::input::{InputError, Invalid, Validate, parse_json_line};
use crate::simulation::Plant;

const SOURCE: &str = "standard input";

#[derive(Debug, Deserialize)]
#[serde(tag = "command", rename_all = "kebab-case", deny_unknown_fields)]
enum Request {
    Reset { seed: Option<u64> },
    Step { actions: Vec<Action> },
}

impl Validate for Request {
    fn validate(&self) -> Result<(), Invalid> {
        Ok(())
    }
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Reply<'a> {
    Started { agents: Vec<&'a str>, observations: Vec<Observation>, done: bool },
    Stepped(Transition),
    Refused { error: String },
}

/// One outside agent's conversation with an environment.
#[derive(Debug)]
pub struct Session<'a, P> {
    environment: Environment<'a, P>,
    /// The seed of the next episode, unless its reset names one.
    seed: u64,
}

impl<'a, P: Plant> Session<'a, P> {
    /// A conversation that has yet to reset.
    pub fn new(environment: Environment<'a, P>, seed: u64) -> Self {
        Self { environment, seed }
    }

    /// The answer to line number `line`. A bad line gets an error and changes nothing.
    pub fn answer(&mut self, line: usize, text: &[u8]) -> impl Serialize + use<'a, P> {
        let request = parse_json_line(SOURCE, line, text);
        let refused = |cause| InputError::new(SOURCE, cause).at_line(line);
        let reply = request.and_then(|request| self.obey(request).map_err(refused));
        reply.unwrap_or_else(|error| Reply::Refused { error: error.to_string() })
    }

    fn obey(&mut self, request: Request) -> Result<Reply<'a>, String> {
        let agents = self.environment.agents();
        match request {
            Request::Reset { seed } => {
                let seed = seed.unwrap_or(self.seed);
                self.seed = seed.wrapping_add(1);
                let observations = self.environment.reset(seed);
                Ok(Reply::Started { agents, observations, done: self.environment.is_done() })
            }
            Request::Step { .. } if self.environment.is_done() => {
                Err("no episode is under way; reset first".to_owned())
            }
            Request::Step { actions } if actions.len() != agents.len() => {
                Err(format!("there must be one action for each of the {} agents, not {}", agents.len(), actions.len()))
            }
            Request::Step { actions } => Ok(Reply::Stepped(self.environment.step(&actions))),
        }
    }
}
