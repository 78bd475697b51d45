//! A host for unit tests, whose answers come from a function.

use std::sync::Arc;

use serde_json::Value as Json;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

use super::channel::Channel;
use super::{Executor, frame};

impl Executor {
    /// `answer` gets a primitive's name and arguments, and gives its result and its output.
    pub async fn canned(
        answer: impl Fn(&str, &Json) -> (Json, String) + Send + 'static,
    ) -> Arc<Self> {
        let (near, far) = tokio::io::duplex(1 << 20);
        tokio::spawn(serve(far, answer));
        let (reader, writer) = tokio::io::split(near);
        let executor = Self::attach(Channel::new(reader, writer, ()), None, Default::default());
        executor.introduce().await.unwrap();
        Arc::new(executor)
    }
}

async fn serve(
    mut link: DuplexStream,
    answer: impl Fn(&str, &Json) -> (Json, String),
) -> std::io::Result<()> {
    loop {
        let (kind, call) = (link.read_u8().await?, link.read_u32().await?);
        let mut body = vec![0; link.read_u32().await? as usize];
        link.read_exact(&mut body).await?;
        if kind == frame::CALL {
            let request: Json = serde_json::from_slice(&body)?;
            let (result, output) =
                answer(request["function"].as_str().unwrap(), &request["arguments"]);
            link.write_all(&frame::encode(frame::STDOUT, call, output.as_bytes())).await?;
            link.write_all(&frame::encode(frame::RESULT, call, result.to_string().as_bytes()))
                .await?;
        }
    }
}
