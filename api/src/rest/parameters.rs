//! The query of an upload (the target, and the options of `rowlift import`), and that of an action.

use std::fmt::Display;

use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use rowlift_shared::options::{Options, column_and_value, each_once, header_and_column};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::{RefOr, Required, Schema};
use utoipa::{IntoParams, PartialSchema};

use crate::problem::{Problem, Result};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct UploadParameters {
    /// A target of `rowlift.toml`
    pub target: String,
    /// What people will see the file as
    pub file_name: Option<String>,
    /// Start at once, with the columns matched by name and by `map`
    pub start: Option<bool>,
}

/// The query of a request that changes something. An unknown parameter is refused, as it may have meant "only check".
pub struct Exactly<T>(pub T);

/// An action's query that is to be empty.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Exactly<T> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        query(request).map(Exactly)
    }
}

pub fn query<T: DeserializeOwned>(request: &Parts) -> Result<T> {
    Ok(Query::try_from_uri(&request.uri).map_err(|refusal| Problem::invalid(refusal.body_text()))?.0)
}

const OWN: [&str; 3] = ["target", "file_name", "start"];

/// Options that are given as `NAME=VALUE`, once for each entry.
const PAIRS: [&str; 2] = ["map", "set"];
/// Options that nest too deeply for a query.
const ONLY_IN_A_MAPPING: [&str; 2] = ["replace", "readings"];

pub fn options(query: &[(String, String)]) -> Result<Options> {
    let invalid = |name: &str, reason: &dyn Display| Problem::invalid(format!("the parameter {name}: {reason}"));
    let (mut options, mut map, mut set, mut others) = (Options::default(), Vec::new(), Vec::new(), Vec::new());
    for (name, text) in query.iter().filter(|(name, _)| !OWN.contains(&name.as_str())) {
        match name.as_str() {
            "map" => map.push(header_and_column(text).map_err(|reason| invalid(name, &reason))?),
            "set" => set.push(column_and_value(text).map_err(|reason| invalid(name, &reason))?),
            "key" => options.key.extend(text.split(',').map(|column| column.trim().to_owned())),
            "null" => options.null.push(text.clone()),
            _ => others.push((name.replace('-', "_"), text.clone())),
        }
    }
    options.map = each_once(map).map_err(|name| invalid("map", &format!("it names {name:?} twice")))?;
    options.set = each_once(set).map_err(|name| invalid("set", &format!("it names {name:?} twice")))?;
    for (name, text) in each_once(others).map_err(|name| invalid(&name, &"it is given twice"))? {
        let read = |value| Options::deserialize(Value::Object(Map::from_iter([(name.clone(), value)])));
        // A query has only text, where an option may want a number or a boolean.
        let one = read(text.as_str().into()).or_else(|error| text.parse().and_then(read).map_err(|_| error));
        options = one.map_err(|error| invalid(&name, &error))?.or(&options)?;
    }
    Ok(options)
}

/// Describes the options as parameters, from their own schema.
pub struct OptionParameters;

impl IntoParams for OptionParameters {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        let RefOr::T(Schema::Object(options)) = Options::schema() else { return Vec::new() };
        let options = options.properties.into_iter().filter(|(name, _)| !ONLY_IN_A_MAPPING.contains(&name.as_str()));
        let parameter = |(name, schema): (String, RefOr<Schema>)| {
            let is_pair = PAIRS.contains(&name.as_str());
            ParameterBuilder::new()
                .parameter_in(ParameterIn::Query)
                .required(Required::False)
                .description(is_pair.then_some("`NAME=VALUE`, once for each"))
                .schema(Some(if is_pair { Vec::<String>::schema() } else { schema }))
                .name(name)
                .build()
        };
        options.map(parameter).collect()
    }
}
