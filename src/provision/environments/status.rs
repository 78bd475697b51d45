//! The nodes' side of `distgl status`.

use serde_json::{Map, Value as Json, json};

use super::{Environments, path_on};
use crate::nodes::{Node, Result, on_all};

impl Environments {
    /// What `status.compare` makes of the nodes' descriptions.
    pub async fn status(&self, nodes: &[Node], inventory: Json, given: Json) -> Result<Json> {
        let described = on_all(nodes, async |node| {
            let request = json!({
                "workspace": node.workspace(),
                "virtualenv_path": path_on(node),
                "is_first": node.name() == nodes[0].name(),
            });
            Ok((node.name().to_owned(), self.call(node, "status.describe", request).await?))
        });
        let described = Map::from_iter(described.await?);
        let request = json!({"inventory": inventory, "described": described, "given": given});
        let mut answer = self.call(&nodes[0], "status.compare", request).await?;
        Ok(answer["status"].take())
    }
}
