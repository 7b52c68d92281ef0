//! Where settings come from: flags win over `TENURE_*` variables, and those over the `--config` file.
//!
//! A variable or a key is turned into its flag, in memory, so that one parser checks all three.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command};
use serde::de::{self, Deserializer, MapAccess, Visitor};

pub(super) const HELP: &str = "Every flag is also a variable (--max-lease is TENURE_MAX_LEASE) and a key of the \
    --config file (max-lease). Flags win over variables, and variables over the file.";

const MAX_FILE_BYTES: u64 = 1 << 20;

/// The name of every variable that tenure reads as a flag.
pub fn variables() -> Vec<String> {
    flags(&super::command()).into_keys().map(|long| variable(&long)).collect()
}

fn variable(long: &str) -> String {
    format!("TENURE_{}", long.to_uppercase().replace('-', "_"))
}

/// The long flags of all public verbs, and whether each may be repeated.
fn flags(command: &Command) -> BTreeMap<String, bool> {
    let args = command.get_subcommands().filter(|verb| !verb.is_hide_set()).flat_map(Command::get_arguments);
    args.filter_map(|arg| Some((arg.get_long()?.to_owned(), repeats(arg)))).collect()
}

fn repeats(arg: &Arg) -> bool {
    matches!(arg.get_action(), ArgAction::Append)
}

/// Values for one flag, from somewhere other than the command line.
struct Setting<'a> {
    arg: &'a Arg,
    values: Vec<String>,
    origin: String,
}

/// Parses a command line, with the environment and the file behind it.
pub(super) fn parse(command: Command, mut line: Vec<OsString>) -> Result<ArgMatches, clap::Error> {
    let verb = line.get(1).and_then(|name| command.find_subcommand(name));
    let Some(verb) = verb.filter(|verb| !verb.is_hide_set()).cloned() else {
        return command.try_get_matches_from(line);
    };
    let Ok(typed) = verb.clone().args_override_self(true).ignore_errors(true).try_get_matches_from(&line[1..]) else {
        // The user asks for help.
        return command.try_get_matches_from(line);
    };
    let invalid = |message: String| clap::Error::raw(ErrorKind::InvalidValue, message + "\n");
    let from_environment = |long: &str| std::env::var(variable(long)).ok().filter(|value| !value.is_empty());
    let path = typed.get_one::<PathBuf>("config").cloned().or_else(|| from_environment("config").map(PathBuf::from));
    let file = path.as_deref().map(|path| read(path, &flags(&command))).transpose().map_err(invalid)?;

    let longs = || verb.get_arguments().filter_map(|arg| Some((arg, arg.get_long()?)));
    let variables = longs().filter_map(|(arg, long)| {
        let value = from_environment(long)?;
        let values = if repeats(arg) { value.split_whitespace().map(String::from).collect() } else { vec![value] };
        Some(Setting { arg, values, origin: variable(long) })
    });
    let keys = longs().filter_map(|(arg, long)| {
        let origin = format!("the key {long} in {}", path.as_ref()?.display());
        Some(Setting { arg, values: file.as_ref()?.get(long)?.clone(), origin })
    });

    let is_typed = |arg: &&Arg| typed.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
    let mut decided: Vec<&Arg> = verb.get_arguments().filter(is_typed).collect();
    let mut settings = Vec::new();
    for mut layer in [variables.collect::<Vec<_>>(), keys.collect()] {
        let rivals = |a: &Arg, b: &Arg| a == b || verb.get_arg_conflicts_with(a).contains(&b);
        layer.retain(|next| !decided.iter().any(|arg| rivals(arg, next.arg) || rivals(next.arg, arg)));
        decided.extend(layer.iter().map(|setting| setting.arg));
        settings.append(&mut layer);
    }
    for setting in &settings {
        line.splice(2..2, setting.flags().map_err(invalid)?);
    }
    command.try_get_matches_from(line).map_err(|error| name_origin(error, &settings))
}

impl Setting<'_> {
    fn flags(&self) -> Result<Vec<OsString>, String> {
        let long = self.arg.get_long().unwrap_or_default();
        if self.arg.get_action().takes_values() {
            return Ok(self.values.iter().map(|value| format!("--{long}={value}").into()).collect());
        }
        match self.values.concat().to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(vec![format!("--{long}").into()]),
            "false" | "no" | "off" | "0" => Ok(Vec::new()),
            other => Err(format!("{} is {other:?}; write true or false", self.origin)),
        }
    }
}

/// Says where a faulty flag came from, if the user did not type it.
fn name_origin(mut error: clap::Error, settings: &[Setting]) -> clap::Error {
    let faulty = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    let long = faulty.trim_start_matches('-').split(' ').next();
    if let Some(setting) = settings.iter().find(|setting| setting.arg.get_long() == long) {
        let tip = format!("this value comes from {}", setting.origin);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

type Keys = BTreeMap<String, Vec<String>>;

fn read(path: &Path, flags: &BTreeMap<String, bool>) -> Result<Keys, String> {
    let fault = |cause: &dyn fmt::Display| format!("--config {}: {cause}", path.display());
    let mut text = String::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text))
        .map_err(|error| fault(&format_args!("{error}; give a readable YAML file, saved as UTF-8")))?;
    if text.len() as u64 > MAX_FILE_BYTES {
        return Err(fault(&"it is over 1 MiB, so it cannot be a file of settings"));
    }
    let yaml = serde_yaml::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    yaml.deserialize_any(File { flags }).map_err(|error| match error.to_string() {
        cause if cause.contains("while scanning") => {
            fault(&(cause + "; look for a tab, a no-break space or a stray quote"))
        }
        cause => fault(&cause),
    })
}

/// Reads each value as the text that was typed, so that a password `1.10` or a name `007` is not taken for a number.
struct File<'a> {
    flags: &'a BTreeMap<String, bool>,
}

#[derive(serde::Deserialize)]
#[serde(untagged, expecting = "expected one value or a list of values")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl<'de> Visitor<'de> for File<'_> {
    type Value = Keys;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("lines such as `lease: 5s`, with a space after the colon")
    }

    fn visit_none<E>(self) -> Result<Keys, E> {
        Ok(Keys::new())
    }

    fn visit_unit<E>(self) -> Result<Keys, E> {
        Ok(Keys::new())
    }

    // The default would quote the text, which may hold a password.
    fn visit_str<E: de::Error>(self, _: &str) -> Result<Keys, E> {
        Err(E::invalid_type(de::Unexpected::Other("plain text"), &self))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Keys, A::Error> {
        let mut keys = Keys::new();
        while let Some(key) = map.next_key::<String>()? {
            let values = match self.flags.get(&key).filter(|_| key != "config") {
                None => return Err(de::Error::custom(self.unknown(&key))),
                Some(false) => map.next_value::<Option<String>>()?.map(OneOrMany::One),
                Some(true) => map.next_value()?,
            };
            let values = match values {
                None => return Err(de::Error::custom(format!("the key {key} has no value; give one or remove it"))),
                Some(OneOrMany::One(value)) => vec![value],
                Some(OneOrMany::Many(values)) => values,
            };
            if keys.insert(key.clone(), values).is_some() {
                return Err(de::Error::custom(format!("the key {key} appears twice; keep one")));
            }
        }
        Ok(keys)
    }
}

impl File<'_> {
    fn unknown(&self, key: &str) -> String {
        // A line with a misplaced colon makes a password part of its key.
        let key = key.split([':', '=']).next().unwrap_or_default();
        let letters = |text: &str| text.to_lowercase().replace(['-', '_', ' '], "");
        match self.flags.keys().find(|flag| *flag != "config" && letters(flag) == letters(key)) {
            Some(flag) => format!("unknown key {key:?}; write {flag}"),
            None => format!("unknown key {key:?}; the keys are the flags in `tenure VERB --help`, without `--`"),
        }
    }
}
