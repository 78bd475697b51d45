//! Encodes the `uri` module's `body`.

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use crate::base::value::{Kind, Value};
use crate::modules::Probe;
use crate::modules::support::paths;
use crate::template::to_json;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BodyFormat {
    #[default]
    Raw,
    #[serde(alias = "JSON")]
    Json,
    FormUrlencoded,
    FormMultipart,
}

impl BodyFormat {
    /// The bytes, and their content type if the format has one.
    pub fn encode(self, host: &Probe, body: &Value) -> Result<(Vec<u8>, Option<String>)> {
        let text = body.as_str().map(str::to_owned);
        let (text, content_type) = match self {
            Self::Raw => (body.to_string(), None),
            Self::Json => {
                (text.unwrap_or_else(|| to_json(body, None, false)), Some("application/json"))
            }
            Self::FormUrlencoded => {
                (text.map_or_else(|| form(body), Ok)?, Some("application/x-www-form-urlencoded"))
            }
            Self::FormMultipart => return multipart(host, body),
        };
        Ok((text.into_bytes(), content_type.map(str::to_owned)))
    }
}

fn form(body: &Value) -> Result<String> {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let escape = |value: &Value| {
        utf8_percent_encode(&value.to_string(), ESCAPED).to_string().replace("%20", "+")
    };
    let pairs: Option<Vec<_>> = match body.kind() {
        Kind::Map(map) => Some(map.iter().collect()),
        _ => (body.one_or_many().iter())
            .map(|pair| {
                <&[Value; 2]>::try_from(pair.as_list()?).ok().map(|[key, value]| (key, value))
            })
            .collect(),
    };
    let pairs = pairs.context("a form's body must be a mapping or a list of pairs")?;
    let fields = pairs.into_iter().flat_map(|(key, values)| {
        values.one_or_many().iter().map(move |value| format!("{}={}", escape(key), escape(value)))
    });
    Ok(fields.collect::<Vec<_>>().join("&"))
}

fn multipart(host: &Probe, body: &Value) -> Result<(Vec<u8>, Option<String>)> {
    let boundary = format!("distgl-{:016x}", getrandom::u64().ok().context("no random numbers")?);
    let quoted = |text: &str| text.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let mut bytes = Vec::new();
    for (name, field) in body.as_map().context("a multipart body must be a mapping")? {
        let part = |key| field.get(key).map(Value::to_string);
        let mut head =
            format!("Content-Disposition: form-data; name=\"{}\"", quoted(&name.to_string()));
        if let Some(file) = part("filename") {
            head += &format!("; filename=\"{}\"", quoted(paths::base_name(&file)));
        }
        let usual =
            if field.as_map().is_some() { "application/octet-stream" } else { "text/plain" };
        head += &format!("\r\nContent-Type: {}", part("mime_type").as_deref().unwrap_or(usual));
        let mut content = match (field.as_map(), part("content"), part("filename")) {
            (None, ..) => field.to_string().into_bytes(),
            (_, Some(content), _) => content.into_bytes(),
            (_, _, Some(file)) => {
                host.task.loader.read(&host.task.templar.find("files", &file)?)?
            }
            _ => bail!("the field `{name}` needs `filename` or `content`"),
        };
        if part("multipart_encoding").as_deref() == Some("base64") {
            head += "\r\nContent-Transfer-Encoding: base64";
            content = BASE64_STANDARD.encode(content).into_bytes();
        }
        bytes.extend(
            format!("--{boundary}\r\n{head}\r\n\r\n").bytes().chain(content).chain(*b"\r\n"),
        );
    }
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    Ok((bytes, Some(format!("multipart/form-data; boundary={boundary}"))))
}
